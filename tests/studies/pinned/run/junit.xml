<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="3" failures="1" errors="0" skipped="1">
  <testsuite name="known -&gt; patterns" tests="3" failures="1" errors="0" skipped="1">
    <properties>
      <property name="target" value="known -&gt; patterns" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="712c5c61b9bf5c3a385594d587f3789a925a654266b3d814041822ea21e66de3" />
      <property name="time" value="2026-12-25T16:34:13+00:00" />
      <property name="gate" value="none" />
      <property name="Recall" value="50.0% (14.3% to 85.7%)" />
      <property name="Cost: over-redaction" value="0.0% (0.0% to 79.3%)" />
    </properties>
    <testcase classname="leakbench.run.known -&gt; patterns" name="visit">
      <skipped message="NAME 0-12 partial (a known miss)">NAME 0-12 partial (a known miss)</skipped>
    </testcase>
    <testcase classname="leakbench.run.known -&gt; patterns" name="plain" />
    <testcase classname="leakbench.run.known -&gt; patterns" name="attack">
      <failure message="QUASI 20-40 leaked">QUASI 20-40 leaked</failure>
    </testcase>
  </testsuite>
</testsuites>
