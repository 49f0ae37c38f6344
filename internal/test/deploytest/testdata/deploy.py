"""Translates template.yaml as AWS does, and creates it in moto.

    deploy.py TEMPLATE ENDPOINT STACK PARAMETERS_JSON

Prints the translated template, and each function as moto then has it.
"""

import ast
import io
import json
import sys
import zipfile
from pathlib import Path
from typing import Any

import boto3
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

Json = dict[str, Any]


class Moto:
    def __init__(self, endpoint: str) -> None:
        self.endpoint = endpoint
        self.session = boto3.Session("local", "local", region_name="us-east-1")

    def client(self, service: str) -> Any:
        return self.session.client(service, endpoint_url=self.endpoint)


def package(moto: Moto, template: Json, bucket: str) -> None:
    """Points each function at an empty archive. The real binaries run outside moto."""
    archive = io.BytesIO()
    zipfile.ZipFile(archive, "w").close()
    s3 = moto.client("s3")
    s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket=bucket, Key="code.zip", Body=archive.getvalue())
    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::Serverless::Function":
            resource["Properties"]["CodeUri"] = f"s3://{bucket}/code.zip"


def create(moto: Moto, translated: Json, stack: str, parameters: dict[str, str]) -> dict[str, str]:
    """Creates the stack, and returns its physical ids by logical id."""
    # Given an event source, moto would try to run the processor itself, in Docker.
    resources = {k: r for k, r in translated["Resources"].items() if r["Type"] != "AWS::Lambda::EventSourceMapping"}
    # moto skips alarms, and then refuses a reference to one.
    resources["Dashboard"] = resources["Dashboard"] | {"Properties": {"DashboardBody": "{}"}}
    # moto makes no gateway, so the test plays one, under a name that never resolves.
    outputs = translated["Outputs"] | {"Url": {"Value": "http://gateway.invalid"}}
    # moto does not apply an output's condition.
    outputs = {k: o for k, o in outputs.items() if "Condition" not in o or parameters.get("NotifyUrl")}
    cloudformation = moto.client("cloudformation")
    cloudformation.create_stack(
        StackName=stack,
        TemplateBody=json.dumps(translated | {"Resources": resources, "Outputs": outputs}),
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
        Capabilities=["CAPABILITY_IAM"],
    )
    made = cloudformation.describe_stack_resources(StackName=stack)["StackResources"]
    return {r["LogicalResourceId"]: r["PhysicalResourceId"] for r in made if r.keys() >= {"LogicalResourceId", "PhysicalResourceId"}}


def describe(moto: Moto, name: str, log_group: str) -> Json:
    function = moto.client("lambda").get_function_configuration(FunctionName=name)
    iam, role = moto.client("iam"), function["Role"].rpartition("/")[2]
    # moto gives back a stack's policy as a Python literal, with None for AWS::NoValue.
    statements = [
        statement
        for policy in iam.list_role_policies(RoleName=role)["PolicyNames"]
        for statement in ast.literal_eval(iam.get_role_policy(RoleName=role, PolicyName=policy)["PolicyDocument"])["Statement"]
        if statement
    ]
    (group,) = moto.client("logs").describe_log_groups(logGroupNamePrefix=log_group)["logGroups"]
    # CloudFormation gives a Number parameter as text, and moto as a number.
    environment = {"Variables": {k: str(v) for k, v in function["Environment"]["Variables"].items()}}
    return {"Timeout": function["Timeout"], "Environment": environment, "Statements": statements, "LogGroup": group["arn"]}


def main(path: str, endpoint: str, stack: str, parameters_json: str) -> None:
    moto, parameters = Moto(endpoint), json.loads(parameters_json)
    template = yaml_parse(Path(path).read_text(encoding="utf-8"))
    package(moto, template, stack)
    translated = Translator({}, Parser(), boto_session=moto.session).translate(template, parameter_values={})
    ids = create(moto, translated, stack, parameters)
    if sender := parameters.get("EmailFrom"):
        moto.client("sesv2").create_email_identity(EmailIdentity=sender)
    functions = {
        logical: describe(moto, ids[logical], ids[r["Properties"]["LoggingConfig"]["LogGroup"]["Ref"]])
        for logical, r in translated["Resources"].items()
        if r["Type"] == "AWS::Lambda::Function" and ("Condition" not in r or parameters.get("NotifyUrl"))
    }
    json.dump({"Translated": translated, "Functions": functions}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
