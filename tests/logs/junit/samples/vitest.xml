<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="6" failures="3" errors="0" time="0.027488591">
    <testsuite name="src/broken.test.js" timestamp="2026-12-30T07:45:21.888Z" hostname="runner" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="src/broken.test.js" name="src/broken.test.js" time="0">
            <failure message="Cannot find module &apos;./missing&apos;
Require stack:
- /home/runner/work/calc/calc/src/broken.test.js" type="Error">
Error: Cannot find module &apos;./missing&apos;
Require stack:
- /home/runner/work/calc/calc/src/broken.test.js
 ❯ src/broken.test.js:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;MODULE_NOT_FOUND&apos;, requireStack: [ &apos;/home/runner/work/calc/calc/src/broken.test.js&apos; ] }
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="src/fine.test.js" timestamp="2026-12-30T07:45:21.927Z" hostname="runner" tests="1" failures="0" errors="0" skipped="0" time="0.011696104">
        <testcase classname="src/fine.test.js" name="is fine" time="0.010023217">
        </testcase>
    </testsuite>
    <testsuite name="src/sum.test.js" timestamp="2026-12-30T07:45:21.935Z" hostname="runner" tests="4" failures="2" errors="0" skipped="1" time="0.015792487">
        <testcase classname="src/sum.test.js" name="sum &gt; adds" time="0.003157391">
        </testcase>
        <testcase classname="src/sum.test.js" name="sum &gt; of negatives &gt; subtracts one" time="0.00812173">
            <failure message="expected 2 to be 1 // Object.is equality" type="AssertionError">
AssertionError: expected 2 to be 1 // Object.is equality

- Expected
+ Received

- 1
+ 2

 ❯ src/sum.test.js:3:78
            </failure>
        </testcase>
        <testcase classname="src/sum.test.js" name="sum &gt; is large" time="0">
            <skipped/>
        </testcase>
        <testcase classname="src/sum.test.js" name="throws" time="0.000899863">
            <failure message="Cannot read properties of null (reading &apos;size&apos;)" type="TypeError">
TypeError: Cannot read properties of null (reading &apos;size&apos;)
 ❯ src/sum.test.js:6:29
            </failure>
        </testcase>
    </testsuite>
</testsuites>
