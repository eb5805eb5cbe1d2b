<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="1" failures="0" errors="0" skipped="1">
  <testsuite name="cmd:cp *** ***" tests="1" failures="0" errors="0" skipped="1">
    <properties>
      <property name="target" value="cmd:cp *** ***" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="b61311063e6de0d80f65a02d4f213dc595636b257fd1b3ff1b0c1bb3f9b6ac3d" />
      <property name="time" value="2026-12-31T05:36:00+00:00" />
      <property name="gate" value="passed" />
      <property name="Recall" value="0.0% (0.0% to 79.3%)" />
      <property name="Over-redaction" value="0.0% (0.0% to 79.3%)" />
      <property name="Text lost" value="0.0% (0.0% to 79.3%)" />
    </properties>
    <testcase classname="leakbench.files.cmd:cp *** ***" name="ledger-xlsx">
      <skipped message="allowed by the gate; EMAIL 1 leaked in cell, and 11 more">allowed by the gate
EMAIL 1 leaked in cell
EMAIL 2 leaked in hidden cell
EMAIL 3 leaked in formula
EMAIL 4 leaked in link
EMAIL 5 leaked in comment
EMAIL 6 leaked in author
EMAIL 7 leaked in header or footer
EMAIL 8 leaked in sheet name
EMAIL 9 leaked in hidden sheet
EMAIL 10 leaked in defined name
EMAIL 11 leaked in properties
EMAIL 12 leaked in unused string</skipped>
    </testcase>
  </testsuite>
</testsuites>
