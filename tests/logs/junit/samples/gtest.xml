<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="7" failures="3" disabled="1" errors="0" time="0.001" timestamp="2026-12-30T07:46:04.155" name="AllTests">
  <testsuite name="Vector" tests="5" failures="2" disabled="1" skipped="1" errors="0" time="0.001" timestamp="2026-12-30T07:46:04.156">
    <testcase name="Grows" file="vector_test.cc" line="4" status="run" result="completed" time="0." timestamp="2026-12-30T07:46:04.156" classname="Vector" />
    <testcase name="Shrinks" file="vector_test.cc" line="5" status="run" result="completed" time="0." timestamp="2026-12-30T07:46:04.156" classname="Vector">
      <failure message="vector_test.cc:7&#x0A;Expected equality of these values:&#x0A;  size&#x0A;    Which is: 3&#x0A;  2&#x0A;" type=""><![CDATA[vector_test.cc:7
Expected equality of these values:
  size
    Which is: 3
  2
]]></failure>
      <failure message="vector_test.cc:8&#x0A;Value of: size &lt; 0&#x0A;  Actual: false&#x0A;Expected: true&#x0A;still has items&#x0A;" type=""><![CDATA[vector_test.cc:8
Value of: size < 0
  Actual: false
Expected: true
still has items
]]></failure>
    </testcase>
    <testcase name="Throws" file="vector_test.cc" line="10" status="run" result="completed" time="0.001" timestamp="2026-12-30T07:46:04.156" classname="Vector">
      <failure message="unknown file&#x0A;C++ exception with description &quot;no device&quot; thrown in the test body.&#x0A;" type=""><![CDATA[unknown file
C++ exception with description "no device" thrown in the test body.
]]></failure>
    </testcase>
    <testcase name="NeedsGpu" file="vector_test.cc" line="11" status="run" result="skipped" time="0." timestamp="2026-12-30T07:46:04.157" classname="Vector">
      <skipped message="vector_test.cc:11&#x0A;no GPU&#x0A;"><![CDATA[vector_test.cc:11
no GPU
]]></skipped>
    </testcase>
    <testcase name="DISABLED_Old" file="vector_test.cc" line="12" status="notrun" result="suppressed" time="0." timestamp="1970-01-01T00:00:00.000" classname="Vector" />
  </testsuite>
  <testsuite name="Small/Sizes" tests="2" failures="1" disabled="0" skipped="0" errors="0" time="0." timestamp="2026-12-30T07:46:04.157">
    <testcase name="AreEven/0" value_param="2" file="vector_test.cc" line="14" status="run" result="completed" time="0." timestamp="2026-12-30T07:46:04.157" classname="Small/Sizes" />
    <testcase name="AreEven/1" value_param="3" file="vector_test.cc" line="14" status="run" result="completed" time="0." timestamp="2026-12-30T07:46:04.157" classname="Small/Sizes">
      <failure message="vector_test.cc:14&#x0A;Expected equality of these values:&#x0A;  GetParam() % 2&#x0A;    Which is: 1&#x0A;  0&#x0A;" type=""><![CDATA[vector_test.cc:14
Expected equality of these values:
  GetParam() % 2
    Which is: 1
  0
]]></failure>
    </testcase>
  </testsuite>
</testsuites>
