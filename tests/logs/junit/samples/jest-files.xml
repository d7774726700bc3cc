<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="5" failures="2" errors="1" time="1.169">
  <testsuite name="sum" errors="0" failures="2" skipped="1" timestamp="2026-12-30T07:45:15" time="0.452" tests="4">
    <testcase classname="sum adds" name="sum adds" time="0.008" file="src/sum.test.js">
    </testcase>
    <testcase classname="sum of negatives subtracts one" name="sum of negatives subtracts one" time="0.014" file="src/sum.test.js">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 1
Received: 2
    at Object.toBe (/home/runner/work/calc/calc/src/sum.test.js:3:78)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
    <testcase classname="sum is large" name="sum is large" time="0" file="src/sum.test.js">
      <skipped/>
    </testcase>
    <testcase classname=" throws" name=" throws" time="0.003" file="src/sum.test.js">
      <failure>TypeError: Cannot read properties of null (reading &apos;size&apos;)
    at Object.size (/home/runner/work/calc/calc/src/sum.test.js:6:29)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
  </testsuite>
  <testsuite name="src/broken.test.js" errors="1" failures="0" skipped="0" timestamp="1970-01-01T00:00:00" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="src/broken.test.js" time="0" file="src/broken.test.js">
      <error>  ● Test suite failed to run

    Cannot find module &apos;./missing&apos; from &apos;src/broken.test.js&apos;

    &gt; 1 | require(&quot;./missing&quot;);
        | ^
      2 |

      at Resolver._throwModNotFoundError (node_modules/jest-resolve/build/index.js:1031:11)
      at Object.require (src/broken.test.js:1:1)
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="src/broken.test.js" time="0" file="src/broken.test.js">
      <failure>{&quot;code&quot;:&quot;MODULE_NOT_FOUND&quot;,&quot;hint&quot;:&quot;&quot;,&quot;requireStack&quot;:[&quot;/home/runner/work/calc/calc/src/broken.test.js&quot;],&quot;siblingWithSimilarExtensionFound&quot;:false,&quot;moduleName&quot;:&quot;./missing&quot;,&quot;_originalMessage&quot;:&quot;Cannot find module &apos;./missing&apos; from &apos;src/broken.test.js&apos;&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-30T07:45:16" time="0.094" tests="1">
    <testcase classname=" is fine" name=" is fine" time="0.016" file="src/fine.test.js">
    </testcase>
  </testsuite>
</testsuites>