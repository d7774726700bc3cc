<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="8"
	failures="4"
	disabled="1"
	skipped="2"
	hostname=""
	time="1"
	timestamp="2026-12-30T07:48:58"
	>
	<testcase name="adds" classname="adds" time="0.00158028" status="run">
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="compares" classname="compares" time="0.00153021" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>error: expected 4 rows, got 3
</system-out>
	</testcase>
	<testcase name="crashes" classname="crashes" time="0.00121511" status="fail">
		<failure message="SEGFAULT"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="hangs" classname="hangs" time="1.00353" status="fail">
		<failure message="Timeout"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="missing" classname="missing" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<properties/>
		<system-out>Unable to find executable: no_such_program</system-out>
	</testcase>
	<testcase name="old" classname="old" time="0" status="disabled">
		<properties/>
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="needs_gpu" classname="needs_gpu" time="0.00184524" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="vector" classname="vector" time="0.00848489" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>Running main() from googletest/src/gtest_main.cc
Note: Google Test filter = Vector.Grows:Vector.Shrinks
[==========] Running 2 tests from 1 test suite.
[----------] Global test environment set-up.
[----------] 2 tests from Vector
[ RUN      ] Vector.Grows
[       OK ] Vector.Grows (0 ms)
[ RUN      ] Vector.Shrinks
vector_test.cc:7: Failure
Expected equality of these values:
  size
    Which is: 3
  2

vector_test.cc:8: Failure
Value of: size &lt; 0
  Actual: false
Expected: true
still has items

[  FAILED  ] Vector.Shrinks (0 ms)
[----------] 2 tests from Vector (0 ms total)

[----------] Global test environment tear-down
[==========] 2 tests from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Vector.Shrinks

 1 FAILED TEST
</system-out>
	</testcase>
</testsuite>
