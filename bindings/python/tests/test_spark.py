"""The data source, on two executors that are processes of their own."""

import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow
import pyspark
import pytest
from common import SHOP, TYPES, assert_same, examples, values
from pyspark.sql import DataFrame, SparkSession

import dynadat


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    folder = tmp_path_factory.mktemp("spark")
    # The workers keep their files under Spark's home.
    for part in Path(pyspark.__file__).parent.iterdir():
        if part.name != "work":
            (folder / part.name).symlink_to(part)
    # These JVMs live too briefly to repay an optimizing compiler.
    brief = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(folder))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.ui.enabled", "false")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.extraJavaOptions", brief)
            .config("spark.executor.extraJavaOptions", brief)
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.warehouse.dir", str(folder / "warehouse"))
            .getOrCreate()
        )
        dynadat.spark.register(session)
        yield session
        session.stop()


def read(spark: SparkSession, path: Path, **options: str | float) -> DataFrame:
    return spark.read.format("dynadat").options(**options).load(str(path))


def test_the_manuals_example_runs(spark: SparkSession, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(SHOP.parent)
    exec(examples("spark.md"), {"spark": spark})


@pytest.mark.parametrize("partitions", [1, 5])
def test_the_data_is_the_same_in_any_partitions(spark: SparkSession, partitions: int) -> None:
    frame = read(spark, SHOP, table="lineitem", scale=0.002, seed=7, partitions=partitions)
    found = frame.selectExpr("*", "spark_partition_id() as task").toArrow()
    assert found["task"].unique().to_pylist() == list(range(partitions))
    assert found.drop_columns("task").equals(pyarrow.table(dynadat.load(SHOP, seed=7, scale=0.002)["lineitem"]))


def test_every_type_keeps_its_values(spark: SparkSession) -> None:
    frame = read(spark, TYPES, table="every")
    types = dict(frame.dtypes)
    unsigned = [types[name] for name in ("id", "wide", "byte", "short", "word")]
    assert unsigned == ["bigint", "decimal(20,0)", "smallint", "int", "bigint"]
    assert (frame.schema["id"].nullable, frame.schema["text"].nullable) == (False, True)
    assert_same(values(frame.toArrow()), values(pyarrow.table(dynadat.load(TYPES)["every"])))


def test_executors_get_bytecode_and_not_the_source(spark: SparkSession, tmp_path: Path) -> None:
    (file := tmp_path / "p.polydat").write_text("input n: u64\nparam Step: u64 = 1\na := n * Step\nb := n")
    frame = read(spark, file, rows=2, start=5, columns="a", Step=10, partitions=3)
    file.unlink()
    assert [tuple(row) for row in frame.collect()] == [(50,), (60,)]


def test_wrong_options_are_refused(spark: SparkSession) -> None:
    with pytest.raises(Exception, match="customer, part, orders, lineitem"):
        read(spark, SHOP)
    with pytest.raises(Exception, match="`scael`"):
        read(spark, SHOP, table="part", scael=2)
    with pytest.raises(Exception, match="the program's schema is"):
        spark.read.format("dynadat").schema("id string").option("table", "part").load(str(SHOP)).collect()


def test_the_data_is_the_same_after_an_executor_is_killed(spark: SparkSession, tmp_path: Path) -> None:
    killed, retried = tmp_path / "killed", tmp_path / "retried"

    def kill_once(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        task = pyspark.TaskContext.get()
        assert task
        if task.partitionId() == 1 and task.attemptNumber() > 0:
            retried.touch()
        for batch in batches:
            yield batch
            if task.partitionId() == 1 and not killed.exists():
                # This worker's parent is Python's daemon, and the daemon's is the executor.
                executor = int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])
                assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
                killed.touch()
                os.kill(executor, signal.SIGKILL)

    frame = read(spark, SHOP, table="lineitem", scale=0.01, seed=7, partitions=3)
    found = frame.mapInArrow(kill_once, frame.schema).toArrow()
    assert (killed.exists(), retried.exists()) == (True, True)
    assert found.equals(pyarrow.table(dynadat.load(SHOP, seed=7, scale=0.01)["lineitem"]))
