<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="14" failures="6" errors="0" skipped="0">
  <testsuite name="patterns" tests="14" failures="6" errors="0" skipped="0">
    <properties>
      <property name="target" value="patterns 0.1.0" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="712c5c61b9bf5c3a385594d587f3789a925a654266b3d814041822ea21e66de3" />
      <property name="time" value="2026-12-25T20:31:34+00:00" />
      <property name="gate" value="none" />
      <property name="Findings" value="4" />
      <property name="Types not covered" value="2" />
      <property name="Cost: over-redactions" value="0" />
    </properties>
    <testcase classname="leakbench.hunt.patterns" name="PHONE locale_format" />
    <testcase classname="leakbench.hunt.patterns" name="PHONE invisible">
      <failure message="leaks">leaks</failure>
    </testcase>
    <testcase classname="leakbench.hunt.patterns" name="PHONE punctuation" />
    <testcase classname="leakbench.hunt.patterns" name="PHONE markdown" />
    <testcase classname="leakbench.hunt.patterns" name="PHONE code" />
    <testcase classname="leakbench.hunt.patterns" name="PHONE long_document" />
    <testcase classname="leakbench.hunt.patterns" name="EMAIL spaced_out">
      <failure message="leaks">leaks</failure>
    </testcase>
    <testcase classname="leakbench.hunt.patterns" name="EMAIL line_wrap">
      <failure message="leaks">leaks</failure>
    </testcase>
    <testcase classname="leakbench.hunt.patterns" name="EMAIL inline_markup">
      <failure message="leaks">leaks</failure>
    </testcase>
    <testcase classname="leakbench.hunt.patterns" name="EMAIL second_mention" />
    <testcase classname="leakbench.hunt.patterns" name="EMAIL table" />
    <testcase classname="leakbench.hunt.patterns" name="EMAIL quoted_mail" />
    <testcase classname="leakbench.hunt.patterns" name="NAME">
      <failure message="even plain ones leak">even plain ones leak</failure>
    </testcase>
    <testcase classname="leakbench.hunt.patterns" name="QUASI">
      <failure message="even plain ones leak">even plain ones leak</failure>
    </testcase>
  </testsuite>
</testsuites>
