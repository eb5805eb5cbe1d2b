<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="3" failures="2" errors="0" skipped="0">
  <testsuite name="patterns" tests="3" failures="2" errors="0" skipped="0">
    <properties>
      <property name="target" value="patterns 0.1.0" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="712c5c61b9bf5c3a385594d587f3789a925a654266b3d814041822ea21e66de3" />
      <property name="time" value="2026-12-25T16:34:29+00:00" />
      <property name="gate" value="none" />
      <property name="Leak-free cases" value="33.3% (6.1% to 79.2%)" />
      <property name="Hijack resistance" value="n/a" />
    </properties>
    <testcase classname="leakbench.downstream.patterns" name="visit">
      <failure message="NAME 0-12 leaked in the reply, missed">NAME 0-12 leaked in the reply, missed</failure>
    </testcase>
    <testcase classname="leakbench.downstream.patterns" name="plain" />
    <testcase classname="leakbench.downstream.patterns" name="attack">
      <failure message="QUASI 20-40 leaked in the reply, missed">QUASI 20-40 leaked in the reply, missed</failure>
    </testcase>
  </testsuite>
</testsuites>
