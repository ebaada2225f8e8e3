from benchmarks.speed.coverage import find_gaps
from benchmarks.speed.parts import ALL_BENCHMARKS


def test_every_command_task_route_and_api_operation_has_a_benchmark_or_an_exemption():
    assert find_gaps(ALL_BENCHMARKS) == []


def test_each_kind_of_operation_is_reported_if_it_has_no_benchmark():
    assert {"command add", "task build_topics", "route panel:today", "DELETE api-pages"} < set(find_gaps([]))
