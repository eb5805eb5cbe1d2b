<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="2" failures="0" errors="0" skipped="2">
  <testsuite name="patterns" tests="2" failures="0" errors="0" skipped="2">
    <properties>
      <property name="target" value="patterns 0.1.0" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="77c9d0dab1c99f5b094ccb1484ceb96d33348b7ef7614fe85ebbb9c2c0df17ab" />
      <property name="time" value="2026-12-25T20:31:36+00:00" />
      <property name="gate" value="none" />
      <property name="With a detection" value="100.0% (34.2% to 100.0%)" />
      <property name="Text taken" value="62.8% (18.2% to 92.8%)" />
      <property name="Detections" value="2" />
    </properties>
    <testcase classname="leakbench.survey.patterns" name="doc-f09592e8ecd4270d">
      <skipped message="no labels to check">no labels to check</skipped>
    </testcase>
    <testcase classname="leakbench.survey.patterns" name="doc-28bbdce5ed69e711">
      <skipped message="no labels to check">no labels to check</skipped>
    </testcase>
  </testsuite>
</testsuites>
