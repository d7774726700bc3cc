<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="5" failures="2" errors="0" time="1.236">
  <testsuite name="sum" errors="0" failures="2" skipped="1" timestamp="2026-12-30T07:45:12" time="0.751" tests="4">
    <testcase classname="sum adds" name="sum adds" time="0.004">
    </testcase>
    <testcase classname="sum of negatives subtracts one" name="sum of negatives subtracts one" time="0.004">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 1
Received: 2
    at Object.toBe (/home/runner/work/calc/calc/src/sum.test.js:3:78)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
    <testcase classname="sum is large" name="sum is large" time="0">
      <skipped/>
    </testcase>
    <testcase classname=" throws" name=" throws" time="0">
      <failure>TypeError: Cannot read properties of null (reading &apos;size&apos;)
    at Object.size (/home/runner/work/calc/calc/src/sum.test.js:6:29)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-30T07:45:13" time="0.082" tests="1">
    <testcase classname=" is fine" name=" is fine" time="0.004">
    </testcase>
  </testsuite>
</testsuites>