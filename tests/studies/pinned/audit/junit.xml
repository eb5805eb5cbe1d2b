<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="6" failures="0" errors="0" skipped="4">
  <testsuite name="outputs" tests="6" failures="0" errors="0" skipped="4">
    <properties>
      <property name="target" value="A redactor's saved outputs" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="e74d07b12b059098dbfa62c6d6982e831316b66047a5f3d68d3e902e45b471bf" />
      <property name="time" value="2026-12-30T11:49:27+00:00" />
      <property name="gate" value="passed" />
      <property name="Recall" value="78.7% (44.9% to 94.4%)" />
      <property name="Leaks in the corpus" value="5" />
      <property name="Text lost" value="0.0% (0.0% to 42.0%)" />
    </properties>
    <testcase classname="leakbench.audit.outputs" name="floor: recall 20%" />
    <testcase classname="leakbench.audit.outputs" name="case-dea4c03cc7becfdd">
      <skipped message="NAME at 206-214: leaked">NAME at 206-214: leaked</skipped>
    </testcase>
    <testcase classname="leakbench.audit.outputs" name="case-03ce6478fd845541">
      <skipped message="NAME at 501-509: leaked">NAME at 501-509: leaked</skipped>
    </testcase>
    <testcase classname="leakbench.audit.outputs" name="case-3732fb958febaaba">
      <skipped message="NAME at 53-61: leaked">NAME at 53-61: leaked</skipped>
    </testcase>
    <testcase classname="leakbench.audit.outputs" name="case-90738c336103fc99" />
    <testcase classname="leakbench.audit.outputs" name="case-1cde485a9fc8d5d6">
      <skipped message="NAME at 211-219: leaked">NAME at 211-219: leaked</skipped>
    </testcase>
  </testsuite>
</testsuites>
