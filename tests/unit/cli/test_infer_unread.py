"""`infer-dependencies` finds the link, or names what it could not read."""

import pytest

from tests.unit.cli.running import job, tidewheel

SUMMARY = "insert into w.summary select count(*) from w.detail"
DETAIL = job("detail", container={"image": "sql", "args": ["insert into w.detail select * from w.raw"]})


def running(command, name="summary", **spec):
    words = command.split() if isinstance(command, str) else command
    return job(name, container={"image": "sql", "command": words}, **spec)


def bash(script):
    return ["bash", "-c", script]


def infer(folder, jobs, files, dialect, *words):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    options = ("--dialect", dialect) if dialect else ()
    return tidewheel("infer-dependencies", "-f", "-", "--sql", folder, *options, *words, stdin=jobs)


def links(done):
    return [(each["job"], each["dependency"]["job"], *each["tables"]) for each in done.json]


@pytest.mark.parametrize(
    ("dialect", "command", "text"),
    [
        ("hive", bash(f'q="{SUMMARY}"\nhive -e "$q"'), ""),
        ("hive", bash(f"# it's daily\nexport Q='{SUMMARY}'; hive -e \"${{Q}}\""), ""),
        ("hive", bash('db=w\nt=${db}.detail\nhive -e "select 1 from $t"'), ""),
        ("hive", "hive -f /q/summary.hql", SUMMARY),
        ("hive", "hive -f /q/summary.txt", SUMMARY),
        ("hive", bash('hive -e "$(cat /q/summary.sql)"'), SUMMARY),
        ("hive", "hive --hivevar db=w -f /q/summary.sql", "insert overwrite table ${db}.s select 1 from ${db}.detail;"),
        ("hive", "hive -f /q/summary.sql", "set hivevar:db=w;\nselect 1 from ${hivevar:db}.detail;"),
        ("postgres", "psql -f /q/summary.sql", f"\\set ON_ERROR_STOP on\n;\n{SUMMARY};"),
        ("postgres", "psql --file=/q/summary.sql", f"\\timing\n{SUMMARY} where a::text = ':b';"),
        ("postgres", "psql -f /q/summary.sql", "\\set s w\nselect 4\n/\n2 from :s.detail"),
        ("tsql", "sqlcmd -i /q/summary.sql", ":on error exit\n:setvar s w\nselect 1 from $(s).detail"),
        ("tsql", "sqlcmd -i /q/summary.sql", "SET NOCOUNT ON;\nSET @n = (SELECT count(*) FROM w.detail);"),
        ("postgres", "psql -v s=w -f /q/summary.sql", 'select 1 from :"s".detail'),
        ("postgres", ["psql", "-c", "\\copy w.detail to '/out.csv'"], ""),
        ("postgres", bash("psql -h db < /q/summary.txt\nrm -f /tmp/lock"), SUMMARY),
        (
            "tsql",
            "sqlcmd -i /q/summary.sql",
            "IF OBJECT_ID('w.t') IS NOT NULL DROP VIEW w.t;\r\nGO\r\n"
            "CREATE VIEW w.t AS SELECT n FROM w.detail\r\ngo\r\n",
        ),
    ],
)
def test_the_link_is_found_with_nothing_to_remark(tmp_path, dialect, command, text):
    files = {f"summary.{suffix}": text for suffix in ("sql", "hql", "txt")}
    done = infer(tmp_path, [DETAIL, running(command)], files, dialect, "-o", "json")
    assert (links(done), done.err) == ([("summary", "detail", "w.detail")], "")


@pytest.mark.parametrize("selector", ["models/{}.sql", "{}"])
def test_dbt_models(tmp_path, selector):
    files = {
        "detail.sql": "{{ config(\n materialized='table') }}\nselect * from {{ source('shop', 'raw') }}",
        "summary.sql": "{# totals #}select count(*) from {{ ref('detail') }}\n"
        "{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}",
    }
    jobs = [running(f"dbt run --select {selector.format(name)} --target prod", name) for name in ("detail", "summary")]
    done = infer(tmp_path, jobs, files, None, "-o", "json")
    assert (links(done), done.err) == ([("summary", "detail", "detail")], "")


def test_a_variable_with_another_schema_makes_no_link(tmp_path):
    jobs = [DETAIL, running("hive --hivevar db=test -f a.sql")]
    assert infer(tmp_path, jobs, {"a.sql": "select 1 from ${db}.detail"}, "hive", "-o", "json").json == []


@pytest.mark.parametrize(
    ("dialect", "bad", "remark"),
    [
        ("postgres", "select from from (;", "cannot read `select from from (`"),
        ("postgres", "select 'open;", "cannot read `select 'open`: a quote"),
        ("postgres", "call refresh_all();", "refresh_all()"),
        ("postgres", "\\i more.sql", "cannot read `\\i more.sql`"),
        ("hive", "source more;", "cannot read `source more`"),
        ("tsql", "SET NOCOUNT ON\nINSERT INTO a SELECT 1 FROM b\nGO", "cannot read `SET NOCOUNT ON INSERT"),
        ("tsql", "PRINT 'start'\nINSERT INTO a SELECT 1 FROM b\nGO", "cannot read `PRINT"),
        ("tsql", "EXEC w.refresh;", "cannot read `EXEC w.refresh`"),
        ("hive", "select 1 from w.${t};", "a table's name is a variable"),
        ("hive", "select 1 from ${db}.other;", "the schema of other is a variable"),
    ],
)
def test_a_statement_that_cannot_be_read_is_named_and_hides_no_other(tmp_path, dialect, bad, remark):
    jobs = [DETAIL, running("client a.sql")]
    done = infer(tmp_path, jobs, {"a.sql": f"{bad}\n{SUMMARY};\n"}, dialect, "-o", "json")
    assert links(done) == [("summary", "detail", "w.detail")]
    assert done.err.startswith("note: Job summary: ") and remark in done.err, done.err
    assert "read all the SQL of 0 of 1 Job" in infer(tmp_path, jobs[1:], {}, dialect).err


def test_an_unknown_schema_may_be_any(tmp_path):
    done = infer(
        tmp_path, [DETAIL, running("hive -f a.sql")], {"a.sql": "select 1 from $db.detail"}, "hive", "-o", "json"
    )
    assert links(done) == [("summary", "detail", "w.detail")]


def test_every_job_that_could_not_be_read_is_named(tmp_path):
    nodes = [{"name": "sql", "container": {"image": "x", "args": ["select 1 from a"]}}, {"name": "program"}]
    jobs = [
        DETAIL,
        running("python load.py", "program"),
        running("dbt run", "all-models"),
        running("dbt test -s latin", "tests"),
        running("dbt run -s tag:daily", "tagged"),
        running(bash('psql -c "select 1 from a"; psql -c "$SECRET"'), "secret"),
        running("hive -f /q/gone.hql", "gone"),
        running("psql -f latin.sql", "latin"),
        running("psql -f large.sql", "large"),
        job("nodes", nodes=nodes),
    ]
    done = infer(tmp_path, jobs, {"latin.sql": b"-- caf\xe9", "large.sql": " " * (5 << 20)}, "postgres")
    assert (done.status, done.err.replace(str(tmp_path), "").splitlines()) == (
        0,
        [
            "note: Job all-models: dbt runs its whole project there; name its models with --select",
            "note: Job tagged: found no single file for tag:daily.sql; give its ConfigMap, or its folder with --sql",
            "note: Job secret: its SQL or file is in a variable whose value is not known",
            "note: Job gone: found no single file for /q/gone.hql; give its ConfigMap, or its folder with --sql",
            "note: Job latin: /latin.sql:1: is not UTF-8; save the file as UTF-8",
            "note: Job large: /large.sql: is larger than the limit of 4 MiB; split it",
            "note: Job nodes: found no SQL in its node program",
            "note: found no SQL in these Jobs: program, tests",
            "no dependency to propose; read all the SQL of 1 of 10 Jobs",
        ],
    )
