"""Runs a share of CPython's test modules, and prints each case with its outcome.

Usage: cpython_cases.py MODULE SHARE SHARES
"""

import importlib
import os
import re
import sys
import unittest

# These ask a name server, or use a family of sockets that no network namespace confines.
BEYOND_LOOPBACK = re.compile(
    "VSOCK|CANTest|ISOTP|J1939|RDS|TIPC|QIPCRTR|Bluetooth|CryptoAPI|testHostnameRes|testSockName|"
    "test_host_resolution|test_idna|test_getfqdn|test_getnameinfo$|test_sethostname")


def cases_in(suite):
    for item in suite:
        yield from cases_in(item) if isinstance(item, unittest.TestSuite) else [item]


class Printer(unittest.TestResult):
    def addSuccess(self, test):
        print("\npassed", test.id(), flush=True)


def main(module, share, shares):
    # Debian ships the tests uncompiled. The run on Linux compiles them for the one after it.
    sys.pycache_prefix = os.path.abspath("compiled")
    importlib.import_module("test.support").use_resources = []
    suite = unittest.defaultTestLoader.loadTestsFromModule(
        importlib.import_module(f"test.{module}"))
    sys.pycache_prefix = None
    cases = [case for case in cases_in(suite) if not BEYOND_LOOPBACK.search(case.id())]
    result = unittest.TestSuite(cases[int(share)::int(shares)]).run(Printer())
    for case, reason in result.errors + result.failures + result.skipped:
        print("\nmissed", case.id(), reason.strip().splitlines()[-1:], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
