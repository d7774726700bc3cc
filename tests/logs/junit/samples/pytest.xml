<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="3" failures="3" skipped="3" tests="14" time="0.205" timestamp="2026-12-30T07:45:07.236182+00:00" hostname="runner"><testcase classname="" name="tests.test_broken" time="0.000"><error message="collection failure">ImportError while importing test module '/home/runner/work/calc/calc/tests/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_broken.py:1: in &lt;module&gt;
    import missing_module
E   ModuleNotFoundError: No module named 'missing_module'</error></testcase><testcase classname="" name="tests.test_gpu" time="0.000"><skipped message="collection skipped">('/home/runner/work/calc/calc/tests/test_gpu.py', 3, "Skipped: could not import 'no_such_gpu': No module named 'no_such_gpu'")</skipped></testcase><testcase classname="tests.test_fine" name="test_fine" time="0.000"><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_halves" time="0.000"><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_names[a.b]" time="0.000"><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_names[x::y &lt;&amp;&gt;]" time="0.001"><failure message="AssertionError: assert 'x::y &lt;&amp;&gt;' == 'a.b'&#10;  &#10;  - a.b&#10;  + x::y &lt;&amp;&gt;">name = 'x::y &lt;&amp;&gt;'

    @pytest.mark.parametrize("name", ["a.b", "x::y &lt;&amp;&gt;"])
    def test_names(name):
&gt;       assert name == "a.b"
E       AssertionError: assert 'x::y &lt;&amp;&gt;' == 'a.b'
E         
E         - a.b
E         + x::y &lt;&amp;&gt;

tests/unit/test_calc.py:24: AssertionError</failure><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc.TestDivide" name="test_by_zero" time="0.000"><failure message="ZeroDivisionError: division by zero">self = &lt;test_calc.TestDivide object at 0x7f10f437dd10&gt;

    def test_by_zero(self):
        print("\x1b[31mdividing\x1b[0m")
&gt;       divide(1, 0)

tests/unit/test_calc.py:30: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

a = 1, b = 0

    def divide(a, b):
&gt;       return a / b
               ^^^^^
E       ZeroDivisionError: division by zero

calc.py:2: ZeroDivisionError</failure><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------
#x1B[31mdividing#x1B[0m

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc.TestDivide.TestInner" name="test_one" time="0.000"><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_served" time="0.000"><error message="failed on setup with &quot;ConnectionRefusedError: no server on port 80&quot;">@pytest.fixture
    def server():
&gt;       raise ConnectionRefusedError("no server on port 80")
E       ConnectionRefusedError: no server on port 80

tests/unit/test_calc.py:9: ConnectionRefusedError</error><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_cleans" time="0.001"><failure message="assert 0.5 == 1&#10; +  where 0.5 = divide(1, 2)">folder = None

    def test_cleans(folder):
&gt;       assert divide(1, 2) == 1
E       assert 0.5 == 1
E        +  where 0.5 = divide(1, 2)

tests/unit/test_calc.py:42: AssertionError</failure></testcase><testcase classname="tests.unit.test_calc" name="test_cleans" time="0.000"><error message="failed on teardown with &quot;OSError: cannot remove the folder&quot;">@pytest.fixture
    def folder():
        yield
&gt;       raise OSError("cannot remove the folder")
E       OSError: cannot remove the folder

tests/unit/test_calc.py:15: OSError</error><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_large" time="0.000"><skipped type="pytest.skip" message="needs 8 GPUs">/home/runner/work/calc/calc/tests/unit/test_calc.py:45: needs 8 GPUs</skipped><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_known" time="0.005"><skipped type="pytest.xfail" message="" /><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_flaky" time="0.000"><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase><testcase classname="tests.unit.test_calc" name="test_flaky" time="0.000"><system-out>--------------------------------- Captured Log ---------------------------------

--------------------------------- Captured Out ---------------------------------

</system-out><system-err>--------------------------------- Captured Err ---------------------------------

</system-err></testcase></testsuite></testsuites>