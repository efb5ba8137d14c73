"""A real torch.distributed program on two devices."""

PROGRAM = """
    import os
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    total = torch.tensor([dist.get_rank() + 1])
    dist.all_reduce(total)
    assert total.item() == 3 and os.environ["MASTER_PORT"] == os.environ["HARROW_PORT"]
    print(f"rank {dist.get_rank()} agrees")
    dist.destroy_process_group()
"""


def test_the_processes_of_two_tasks_at_once_each_meet_at_their_own_port(bare_farm, torch_env):
    models = ["one", "other"]
    bare_farm.add_agent("a", slots=2 * len(models))
    program = bare_farm.write("sum.py", PROGRAM)
    bare_farm.suite(
        "s", f"exec {torch_env}/python -m torch.distributed.run --nproc-per-node 2 {program}", models, devices=2
    )

    bare_farm.submit("runs: [{suite: s, retries: 0}]", "--wait")

    for model in models:
        assert all(f"rank {rank} agrees" in bare_farm.out("logs", "last", model) for rank in (0, 1))
