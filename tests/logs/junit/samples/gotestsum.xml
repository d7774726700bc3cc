<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" failures="5" errors="0" time="32.308291">
	<testsuite tests="9" failures="5" time="0.020000" name="example.com/calc/sum" timestamp="2026-12-30T07:46:05Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/calc/sum" name="TestParse/empty" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestParse/empty&#xA;    sum_test.go:10: got 1, want 0&#xA;--- FAIL: TestParse/empty (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/calc/sum" name="TestParse" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestParse&#xA;--- FAIL: TestParse (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/calc/sum" name="TestFlaky" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFlaky&#xA;    sum_test.go:17: first try failed&#xA;--- FAIL: TestFlaky (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/calc/sum" name="TestParse/empty" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestParse/empty&#xA;    sum_test.go:10: got 1, want 0&#xA;--- FAIL: TestParse/empty (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/calc/sum" name="TestParse" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestParse&#xA;--- FAIL: TestParse (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/calc/sum" name="TestLarge" time="0.000000">
			<skipped message="=== RUN   TestLarge&#xA;    sum_test.go:13: slow&#xA;--- SKIP: TestLarge (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/calc/sum" name="TestAdds" time="0.000000"></testcase>
		<testcase classname="example.com/calc/sum" name="TestParse/one" time="0.000000"></testcase>
		<testcase classname="example.com/calc/sum" name="TestFlaky" time="0.000000"></testcase>
	</testsuite>
</testsuites>