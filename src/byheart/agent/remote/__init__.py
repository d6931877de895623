"""Workers in other processes, on this machine or on a Ray cluster.

A thread of the parent attends each task. The worker tells it one thing at a time, and waits for
the answer: so the parent's meter and progress serve every worker, and only the parent writes.
"""
