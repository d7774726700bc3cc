<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="5" skipped="0" failures="2" errors="0" uuid="d88eecc1-3693-4a4f-a821-35d5526f6a48" timestamp="2026-12-30T07:45:25.775+00:00" time="0.798">
    <testsuite name="sum" tests="4" skipped="0" errors="0" failures="2">
        <testcase name="parse::adds" classname="sum" timestamp="2026-12-30T07:45:25.778+00:00" time="0.044"/>
        <testcase name="parse::aborts" classname="sum" timestamp="2026-12-30T07:45:25.790+00:00" time="0.031">
            <failure message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)</failure>
            <rerunFailure timestamp="2026-12-30T07:45:25.839+00:00" time="0.047" message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)
                <system-out>
running 1 test
</system-out>
                <system-err></system-err>
            </rerunFailure>
            <system-out>
running 1 test
</system-out>
            <system-err></system-err>
        </testcase>
        <testcase name="parse::flaky" classname="sum" timestamp="2026-12-30T07:45:26.446+00:00" time="0.048">
            <flakyFailure timestamp="2026-12-30T07:45:25.826+00:00" time="0.616" message="thread &apos;parse::flaky&apos; (21571) panicked at src/lib.rs:8:18" type="test failure with exit code 101">thread &apos;parse::flaky&apos; (21571) panicked at src/lib.rs:8:18:
assertion failed: std::env::var(&quot;NEXTEST_ATTEMPT&quot;).unwrap() != &quot;1&quot;
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::panicking::panic
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:150:5
   3: sum::parse::flaky
             at ./src/lib.rs:8:18
   4: sum::parse::flaky::{{closure}}
             at ./src/lib.rs:8:15
   5: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
   6: &lt;fn() -&gt; core::result::Result&lt;(), alloc::string::String&gt; as core::ops::function::FnOnce&lt;()&gt;&gt;::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
                <system-out>
running 1 test
test parse::flaky ... FAILED

failures:

failures:
    parse::flaky

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.57s

</system-out>
                <system-err>
thread &apos;parse::flaky&apos; (21571) panicked at src/lib.rs:8:18:
assertion failed: std::env::var(&quot;NEXTEST_ATTEMPT&quot;).unwrap() != &quot;1&quot;
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::panicking::panic
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:150:5
   3: sum::parse::flaky
             at ./src/lib.rs:8:18
   4: sum::parse::flaky::{{closure}}
             at ./src/lib.rs:8:15
   5: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
   6: &lt;fn() -&gt; core::result::Result&lt;(), alloc::string::String&gt; as core::ops::function::FnOnce&lt;()&gt;&gt;::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
            </flakyFailure>
        </testcase>
        <testcase name="parse::subtracts" classname="sum" timestamp="2026-12-30T07:45:25.887+00:00" time="0.479">
            <failure message="thread &apos;parse::subtracts&apos; (21574) panicked at src/lib.rs:6:22" type="test failure with exit code 101">thread &apos;parse::subtracts&apos; (21574) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 2
 right: 1
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::panicking::assert_failed_inner
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:439:17
   3: core::panicking::assert_failed::&lt;i32, i32&gt;
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:394:5
   4: sum::parse::subtracts
             at ./src/lib.rs:6:22
   5: sum::parse::subtracts::{{closure}}
             at ./src/lib.rs:6:19
   6: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
   7: &lt;fn() -&gt; core::result::Result&lt;(), alloc::string::String&gt; as core::ops::function::FnOnce&lt;()&gt;&gt;::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.</failure>
            <rerunFailure timestamp="2026-12-30T07:45:26.367+00:00" time="0.202" message="thread &apos;parse::subtracts&apos; (21576) panicked at src/lib.rs:6:22" type="test failure with exit code 101">thread &apos;parse::subtracts&apos; (21576) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 2
 right: 1
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::panicking::assert_failed_inner
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:439:17
   3: core::panicking::assert_failed::&lt;i32, i32&gt;
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:394:5
   4: sum::parse::subtracts
             at ./src/lib.rs:6:22
   5: sum::parse::subtracts::{{closure}}
             at ./src/lib.rs:6:19
   6: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
   7: &lt;fn() -&gt; core::result::Result&lt;(), alloc::string::String&gt; as core::ops::function::FnOnce&lt;()&gt;&gt;::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
                <system-out>
running 1 test
test parse::subtracts ... FAILED

failures:

failures:
    parse::subtracts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.14s

</system-out>
                <system-err>
thread &apos;parse::subtracts&apos; (21576) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 2
 right: 1
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::panicking::assert_failed_inner
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:439:17
   3: core::panicking::assert_failed::&lt;i32, i32&gt;
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:394:5
   4: sum::parse::subtracts
             at ./src/lib.rs:6:22
   5: sum::parse::subtracts::{{closure}}
             at ./src/lib.rs:6:19
   6: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
   7: &lt;fn() -&gt; core::result::Result&lt;(), alloc::string::String&gt; as core::ops::function::FnOnce&lt;()&gt;&gt;::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test parse::subtracts ... FAILED

failures:

failures:
    parse::subtracts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.41s

</system-out>
            <system-err>
thread &apos;parse::subtracts&apos; (21574) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 2
 right: 1
stack backtrace:
   0: __rustc::rust_begin_unwind
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
   1: core::panicking::panic_fmt
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
   2: core::panicking::assert_failed_inner
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:439:17
   3: core::panicking::assert_failed::&lt;i32, i32&gt;
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:394:5
   4: sum::parse::subtracts
             at ./src/lib.rs:6:22
   5: sum::parse::subtracts::{{closure}}
             at ./src/lib.rs:6:19
   6: core::ops::function::FnOnce::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
   7: &lt;fn() -&gt; core::result::Result&lt;(), alloc::string::String&gt; as core::ops::function::FnOnce&lt;()&gt;&gt;::call_once
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/ops/function.rs:250:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
        </testcase>
    </testsuite>
    <testsuite name="sum::api" tests="1" skipped="0" errors="0" failures="0">
        <testcase name="serves" classname="sum::api" timestamp="2026-12-30T07:45:26.494+00:00" time="0.068"/>
    </testsuite>
</testsuites>
