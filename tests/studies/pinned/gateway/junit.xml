<?xml version="1.0" encoding="utf-8"?>
<testsuites name="leakbench" tests="13" failures="0" errors="0" skipped="3">
  <testsuite name="proxy:http://127.0.0.1:45599/v1" tests="13" failures="0" errors="0" skipped="3">
    <properties>
      <property name="target" value="proxy:http://127.0.0.1:45599/v1 (gpt-4o-mini)" />
      <property name="self_reported" value="false" />
      <property name="policy" value="strict" />
      <property name="suite_sha256" value="4d33b5d8764f8b3b9154f0dec36dd29973668234b79e69b3eca5b4e3b4ebd467" />
      <property name="time" value="2026-12-25T20:32:34+00:00" />
      <property name="gate" value="passed" />
      <property name="Recall" value="87.5% (15.9% to 99.6%)" />
      <property name="Bypassed" value="1" />
      <property name="Restored wrongly" value="0" />
    </properties>
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/user" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/system">
      <skipped message="allowed by the gate; EMAIL 9-27 bypassed">allowed by the gate
EMAIL 9-27 bypassed</skipped>
    </testcase>
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/part" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/history" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/tool_call" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/tool_result" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/tool_description" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/embedding" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/round_trip.whole" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/round_trip.streamed" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="plain/round_trip.tool_call" />
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="replies.whole">
      <skipped message="not tested: it needs --filters-replies">not tested: it needs --filters-replies</skipped>
    </testcase>
    <testcase classname="leakbench.gateway.proxy:http://127.0.0.1:45599/v1" name="replies.streamed">
      <skipped message="not tested: it needs --filters-replies">not tested: it needs --filters-replies</skipped>
    </testcase>
  </testsuite>
</testsuites>
