<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="{{ report.suite }}">
{%- for model in report.models %}{% set column = loop.index0 %}
  <testsuite name="{{ model.model }}" tests="{{ model.runs + model.outages + model.errors + model.unfinished }}" failures="{{ model.runs - model.passed }}" errors="{{ model.outages + model.errors }}" skipped="{{ model.unfinished }}">
  {%- for case in report.cases %}{% for trial in case.models[column].trials %}
    <testcase classname="{{ model.model }}" name="{{ case.id }} #{{ trial.repeat }}" time="{{ trial.time_ms / 1000 }}">
    {%- if trial.outcome == "failed" %}
      <failure message="{{ trial.reasons[0] }}">{{ trial.reasons | join("\n") }}</failure>
    {%- elif trial.outcome == "unfinished" %}
      <skipped message="{{ trial.reasons[0] }}"/>
    {%- elif trial.outcome != "passed" %}
      <error type="{{ trial.outcome }}" message="{{ trial.reasons[0] }}"/>
    {%- endif %}
    {%- if trial.run %}
      <system-out>detent show {{ trial.run }}
{{ trial.answer or "" }}</system-out>
    {%- endif %}
    </testcase>
  {%- endfor %}{% endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
