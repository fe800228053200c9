"""Which card a job runs on, where its result goes, and whose result a stored one is."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, array, fake_info, task_for, write_workload
from warplab.backends.discovery import WrongDevice
from warplab.results.records import Record, read_record, write_record
from warplab.study.devices import ConfiguredDevice, configure_devices
from warplab.study.identity import is_same_device, was_measured_elsewhere
from warplab.study.job import Job
from warplab.study.scheduling import Scheduling

INSTALLED = {"u0": "Big", "u1": "Small", "u2": "Big", "u3": "Big"}
FOLDERS = {"u0": "big-{}", "u1": "small-{}", "u2": "big-{}-2", "u3": "big-{}-3"}
VISIBLE = st.lists(st.sampled_from(list(INSTALLED)), min_size=1, unique=True)


def seen(api, uuids):
    return [fake_info(api=api, index=index, uuid=uuid, name=INSTALLED[uuid]) for index, uuid in enumerate(uuids)]


def store(path, info):
    write_record(path, Record("micro", 'a "provenance":{"device":', {}, provenance={"device": asdict(info)}))


@given(VISIBLE, VISIBLE)
def test_a_card_has_one_folder_whichever_cards_each_api_shows_in_whichever_order(cuda, opencl):
    devices = configure_devices(["auto"], seen("cuda", cuda) + seen("opencl", opencl), {}, INSTALLED)
    assert [device.label for device in devices] == [
        FOLDERS[uuid].format(api) for api, uuids in (("cuda", cuda), ("opencl", opencl)) for uuid in uuids
    ]


@given(st.integers(1, 256), st.integers(2, 16))
def test_jobs_that_wait_for_some_gpus_leave_cores_for_the_others(cores, gpus):
    infos = [fake_info(api=api, uuid=str(number)) for number in range(gpus) for api in ("cuda", "opencl")]
    scheduling = Scheduling(ConfiguredDevice(f"{info.uuid}-{info.api}", info) for info in infos)
    job = Job("run", "k", task_for(infos[0]), {}, "")
    taken = []
    for number in range(gpus):
        assert scheduling.resources(cores, f"{number}-cuda") == scheduling.resources(cores, f"{number}-opencl")
        ((queue, share),) = scheduling.resources(cores, f"{number}-cuda").items()
        taken.append(scheduling.limits[queue] // share * scheduling.threads(cores, f"{number}-cuda", job))
    assert len(scheduling.limits) == gpus
    assert min(taken) >= 1 and sum(taken) <= max(cores, gpus)


@pytest.mark.parametrize("change", [{"index": 99}, {"name": "Other"}, {"driver": "0.1"}, {"uuid": "another"}])
def test_a_job_gives_no_record_if_its_number_now_means_another_device(cpu, tmp_path, change):
    path = write_workload(tmp_path, "__kernel void k(__global int *a) { *a = 1; }", args=[array("a", "int32", 1)])
    with pytest.raises(WrongDevice, match="but is now"):
        Job("run", "k", task_for(replace(cpu, **change), path), {}, "").run()


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("change", "is_foreign"),
    [
        ({"index": 3, "memory_bytes": 1 << 20}, False),
        ({"driver": "1.1"}, True),
        ({"uuid": "9-9"}, True),
        ({"name": "Example GPU 2"}, True),
        ({"compute_units": 1}, True),
        ({"api": "opencl"}, True),
    ],
)
def test_a_stored_result_says_whose_it_is(tmp_path, change, is_foreign, indent):
    path = tmp_path / "k.json"
    store(path, fake_info(**change))
    if indent:
        path.write_text(json.dumps(json.loads(path.read_text()), indent=indent, sort_keys=True), encoding="utf-16")
    assert was_measured_elsewhere(path, fake_info()) == is_foreign


def test_the_quick_look_at_a_recorded_result_agrees_with_reading_it():
    paths = sorted(ROOT.glob("results/published/*/raw/*/*.json"))[::15]
    assert paths
    for path in paths:
        device = fake_info(**read_record(path).provenance["device"])
        assert not was_measured_elsewhere(path, device)
        assert was_measured_elsewhere(path, replace(device, driver="other"))


def test_without_a_uuid_any_card_of_the_model_is_the_same():
    assert is_same_device(fake_info(uuid=None), asdict(fake_info(uuid="7-7")))
    assert not is_same_device(fake_info(uuid="7-7"), asdict(fake_info(uuid=None)))


def test_a_fusion_reads_no_model_of_another_driver(study):
    own, foreign = (Path(f"results/example-gpu-cuda/raw/micro/{name}.json") for name in ("occupancy", "copy"))
    store(own, fake_info())
    store(foreign, fake_info(driver="0.9"))
    planned = study([fake_info()], experiments="fuse", workloads=["saxpy", "bfs"])
    assert planned.job("example-gpu-cuda", "fuse", "saxpy").task.records == (own,)
