"""Python's ways of calling, each around the same work. Usage: python_scenes.py SCENE ROUNDS"""

import os
import sys


def work(rounds):
    total = 0
    for i in range(rounds):  # work
        total += i * i  # work
    return total


def heavy(rounds):
    return work(3 * rounds)  # heavy


def light(rounds):
    return work(rounds)  # light


def split(rounds):
    for _ in range(10):
        heavy(rounds // 10)
        light(rounds // 10)


def produce(rounds):
    for _ in range(rounds // 100):
        yield work(100)


def relay(rounds):
    yield from produce(rounds)


def generators(rounds):
    sum(relay(rounds))


async def fetch(rounds):
    work(rounds)


async def serve(rounds):
    await fetch(rounds)


def coroutines(rounds):
    list(serve(rounds).__await__())


class Größe:
    def __init__(self, rounds):
        self.計算(rounds)

    def 計算(self, rounds):
        work(rounds)


def methods(rounds):
    for _ in range(rounds // 100):
        Größe(100)


def hook(pairs):
    work(100)


def extension(rounds):
    import _json

    class Context:
        strict, object_hook, object_pairs_hook = True, hook, None
        parse_float, parse_int, parse_constant = float, int, None

    _json.make_scanner(Context)("[" + "{}," * (rounds // 100) + "0]", 0)


def in_thread(rounds, done):
    work(rounds)
    done.release()


def threads(rounds):
    import _thread

    locks = [_thread.allocate_lock() for _ in range(3)]
    for lock in locks:
        lock.acquire()
        _thread.start_new_thread(in_thread, (rounds // 3, lock))
    for lock in locks:
        lock.acquire()


def forked(rounds):
    work(rounds)


def started(rounds):
    work(rounds)


def children(rounds):
    if not os.fork():
        forked(rounds)
        os.execv(sys.executable, [sys.executable, "-BS", __file__, "started", str(rounds)])
    os.wait()


def even(function, rounds):
    function(rounds)


def odd(function, rounds):
    function(rounds)


def reuse(rounds):
    """Makes and drops functions that differ only in one part of their name, file or lines."""
    addresses, count = set(), 0
    for part in range(3):
        for turn in range(40):
            side = [turn % 2 if each == part else 0 for each in range(3)]
            scope = {"work": work}
            name = f"Made_{side[0]}_with_a_long_name"
            gap = "\n" * side[2]
            source = f"class {name}:\n def run(rounds):\n  rounds += 0\n{gap}  work(rounds)"
            exec(compile(source, f"made_{side[1]}_with_a_long_name.py", "exec"), scope)
            function = scope[name].run
            del scope[name].run
            addresses.add(id(function.__code__))
            count += 1
            (even, odd)[turn % 2](function, rounds // 120)
            del function
    assert len(addresses) < count


def leaf():
    pass


def edges(rounds):
    """Spends its time in entering the interpreter from C, and in leaving it."""
    def left():
        list(map(lambda _: leaf(), range(20)))

    def right():
        sum(1 for _ in range(20))

    for _ in range(rounds // 100):
        left()
        right()


def recurse(depth):
    return recurse(depth - 1) if depth else work(300_000)


def crash(_):
    os.abort()  # crash


def wait_for_ever(lock):
    lock.acquire()


def deadlock(_):
    import _thread

    lock = _thread.allocate_lock()
    lock.acquire()
    _thread.start_new_thread(wait_for_ever, (lock,))
    lock.acquire()


def everything(rounds):
    split(2 * rounds)
    for scene in generators, coroutines, methods, extension, threads, children, reuse:
        scene(rounds)


globals()[sys.argv[1]](int(sys.argv[2]))
