import os
import warnings

from support.ledger_stress import kill_writers, write_together
from support.ledgers import execute, problems


def test_a_killed_process_loses_no_finished_call(location, tmp_path):
    outcome = kill_writers(location, tmp_path, kills=6)
    assert outcome["returned"] > 0
    assert (outcome["lost"], outcome["doubled"], outcome["broken chains"]) == (0, 0, 0)


def test_processes_create_and_write_one_ledger_at_once(location, tmp_path):
    outcome = write_together(location, tmp_path, writers=4, calls=10)
    assert outcome == {"returned": 40, "interrupted": 0, "lost": 0, "doubled": 0, "broken chains": 0}


def test_the_start_is_stored_before_the_tool_runs(location, worker):
    kinds = worker(location).run(lambda: execute(location, "SELECT kind FROM ledger.records"))
    assert kinds == [("start",)]


def test_a_forked_worker_and_its_parent_both_go_on_writing(location, worker):
    parent = worker(location)
    with parent.guard.session("s"):
        parent.delete_user(1)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            try:
                parent.delete_user(2)
                parent.guard.close()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        parent.delete_user(3)
    assert [call.result for call in worker(location).resume().calls] == ["Ada", "Grace", "Edsger"]
    assert not problems(location)
