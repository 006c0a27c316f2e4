"""Threads that share the interpreter by its timeouts, and stop by the clock."""

import json
import queue
import random
import threading
import time

jobs = queue.Queue(4)
done = []


def work():
    while (job := jobs.get()) is not None:
        done.append(len(json.dumps(sorted(random.random() for _ in range(job)))))


workers = [threading.Thread(target=work) for _ in range(3)]
for worker in workers:
    worker.start()
end = time.monotonic() + 0.05
while time.monotonic() < end:
    jobs.put(1500)
    time.sleep(0.001)
for worker in workers:
    jobs.put(None)
for worker in workers:
    worker.join()
print(len(done), hash(tuple(done)), hash("text"))
