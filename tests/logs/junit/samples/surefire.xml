<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="com.example.SumTest" time="0.135" tests="8" errors="2" skipped="1" failures="3">
  <properties>
  </properties>
  <testcase name="parses" classname="com.example.SumTest" time="0.05">
    <error message="For input string: &quot;x&quot;" type="java.lang.NumberFormatException">java.lang.NumberFormatException: For input string: "x"
	at com.example.SumTest.parses(SumTest.java:8)
</error>
    <system-out><![CDATA[parsing
]]></system-out>
    <rerunError message="For input string: &quot;x&quot;" type="java.lang.NumberFormatException">
      <stackTrace>java.lang.NumberFormatException: For input string: "x"
	at com.example.SumTest.parses(SumTest.java:8)
</stackTrace>
      <system-out><![CDATA[parsing
]]></system-out>
    </rerunError>
  </testcase>
  <testcase name="adds" classname="com.example.SumTest" time="0"/>
  <testcase name="flaky" classname="com.example.SumTest" time="0">
    <flakyFailure message="first try" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: first try
	at com.example.SumTest.flaky(SumTest.java:9)
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="large" classname="com.example.SumTest" time="0">
    <skipped message="slow"/>
  </testcase>
  <testcase name="subtracts" classname="com.example.SumTest" time="0.001">
    <failure message="expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<1> but was:<2>
	at com.example.SumTest.subtracts(SumTest.java:7)
]]></failure>
    <rerunFailure message="expected:&lt;1&gt; but was:&lt;2&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<1> but was:<2>
	at com.example.SumTest.subtracts(SumTest.java:7)
]]></stackTrace>
    </rerunFailure>
  </testcase>
</testsuite>