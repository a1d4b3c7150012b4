"""Idioms of dbt and of warehouses, from which `infer-dependencies` takes the link or says that it cannot."""

import pytest

from tests.unit.cli.test_infer_unread import DETAIL, bash, infer, links, running


def reading(folder, text, dialect):
    return infer(folder, [DETAIL, running("run summary.sql")], {"summary.sql": text}, dialect, "-o", "json")


@pytest.mark.parametrize(
    ("text", "is_linked"),
    [
        ("with detail as (select * from {{ ref('detail') }}) select * from detail", True),
        ("with a as (select * from detail), detail as (select * from a) select * from detail", True),
        ("select * from w.detail join w.shop_x_day using (day)", True),
        ("with detail as (select 1), a as (select * from detail) select * from a", False),
        ("with recursive detail as (select 1 union all select * from detail) select * from detail", False),
    ],
)
def test_a_named_query_hides_a_table_only_after_it(tmp_path, text, is_linked):
    done = reading(tmp_path, text, "postgres")
    assert (links(done), done.err) == ([("summary", "detail", "w.detail")] * is_linked, "")


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("postgres", "alter table w.new rename to detail"),
        ("snowflake", "alter table w.new swap with w.detail"),
        ("snowflake", "create or replace table w.detail clone w.raw"),
        ("tsql", "update d set n = 1 from w.detail d join w.raw r on r.id = d.id"),
    ],
)
def test_these_write_a_table(tmp_path, dialect, text):
    jobs = [running("run detail.sql", "detail"), running(["select 1 from w.detail"])]
    assert links(infer(tmp_path, jobs, {"detail.sql": text}, dialect, "-o", "json")) == [
        ("summary", "detail", "w.detail")
    ]


@pytest.mark.parametrize(
    ("dialect", "text", "named"),
    [
        ("postgres", "select w.load_summary(1)", "load_summary"),
        ("postgres", "{% include 'other.sql' %}", "other.sql"),
        ("postgres", "{% set t = ref('detail') %}select 1 from a", "ref('detail')"),
        ("postgres", "\\! psql -f other.sql\nselect 1", "other.sql"),
        ("spark", "select 1 from w.detail_{{ ds_nodash }}", "w.detail_"),
        ("bigquery", "select 1 from `p.w.detail_*`", "detail_*"),
        ("snowflake", "select 1 from identifier($name)", "identifier("),
    ],
)
def test_what_hides_its_tables_is_named(tmp_path, dialect, text, named):
    done = reading(tmp_path, text, dialect)
    assert "Job summary: cannot read" in done.err
    assert named in done.err


def test_sql_that_a_program_prints_is_named(tmp_path):
    command = bash('psql -c "select 1 from a"; psql -c "$(python make.py)"')
    assert "$(python make.py)" in infer(tmp_path, [running(command)], {}, None).err


def test_a_whole_dbt_project_is_named(tmp_path):
    command = bash('psql -c "select 1 from a"; dbt run --target prod')
    assert "dbt runs its whole project" in infer(tmp_path, [running(command)], {}, None).err


def test_a_count_of_arguments_hides_no_later_command(tmp_path):
    command = bash('psql -c "select 1 from a"; echo $# ${#1}; psql -c "select 1 from w.detail"')
    done = infer(tmp_path, [DETAIL, running(command)], {}, None, "-o", "json")
    assert links(done) == [("summary", "detail", "w.detail")]


def test_a_statement_on_the_line_of_a_print_is_named(tmp_path):
    assert "cannot read" in reading(tmp_path, "print 'go' insert into a select * from w.detail", "tsql").err
    assert reading(tmp_path, "print 'now insert it'; select * from w.detail", "tsql").err == ""
