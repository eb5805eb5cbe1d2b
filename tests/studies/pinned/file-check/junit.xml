<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="1" failures="1" errors="0" skipped="0">
  <testsuite name="files check" tests="1" failures="1" errors="0" skipped="0">
    <properties>
      <property name="target" value="files check" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="28e68dd8a795279e4105476f7e314373645e6cf2b44e72ad9feb8225dc13694b" />
      <property name="time" value="2026-12-31T05:36:03+00:00" />
      <property name="gate" value="none" />
      <property name="With hidden text" value="1 of 1" />
      <property name="Not fully read" value="0 of 1" />
    </properties>
    <testcase classname="leakbench.file-check.files check" name="file-1">
      <failure message="hidden cell; hidden sheet, and 1 more">hidden cell
hidden sheet
unused string</failure>
    </testcase>
  </testsuite>
</testsuites>
