<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="0" failures="2" errors="0" time="0.917083">
	<testsuite tests="0" failures="0" time="0.000000" name="" timestamp="2026-12-30T07:46:37Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="example.com/calc/broken" timestamp="2026-12-30T07:46:37Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">FAIL&#x9;example.com/calc/broken [build failed]&#xA;</failure>
		</testcase>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.005000" name="example.com/calc/dies" timestamp="2026-12-30T07:46:37Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">2026/12/30 07:46:38 cannot open the database&#xA;FAIL&#x9;example.com/calc/dies&#x9;0.005s&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>