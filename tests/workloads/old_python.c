/* All that shows of a Python before 3.11: the function that runs bytecode, and no Py_Version. */

void evaluate(void) __asm__("_PyEval_EvalFrameDefault");

__attribute__((noinline)) void evaluate(void)
{
    for (volatile int i = 0; i < 50000000; i++)
        continue;
}

int main(void)
{
    evaluate();
    return 0;
}
