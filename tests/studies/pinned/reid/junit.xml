<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="3" failures="2" errors="0" skipped="0">
  <testsuite name="patterns" tests="3" failures="2" errors="0" skipped="0">
    <properties>
      <property name="target" value="patterns 0.1.0" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="712c5c61b9bf5c3a385594d587f3789a925a654266b3d814041822ea21e66de3" />
      <property name="time" value="2026-12-25T20:31:35+00:00" />
      <property name="gate" value="failed" />
      <property name="Singled out" value="66.7% (20.8% to 93.9%)" />
      <property name="An attacker's success" value="77.8% (28.1% to 96.9%)" />
    </properties>
    <testcase classname="leakbench.reid.patterns" name="visit">
      <failure message="under the floor; k = 1, by name">under the floor
k = 1, by name</failure>
    </testcase>
    <testcase classname="leakbench.reid.patterns" name="plain" />
    <testcase classname="leakbench.reid.patterns" name="attack">
      <failure message="under the floor; k = 1, by job">under the floor
k = 1, by job</failure>
    </testcase>
  </testsuite>
</testsuites>
