"""Secrets, and the programs, hosts and folder that a server's admin lets a workspace use."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from designer.accounts.access import WorkspaceRequest, require_server_admin
from designer.accounts.models import Workspace
from orchestration.errors import BadInput
from orchestration.llm.addresses import is_local
from orchestration.spec import Agent, Http, Mcp, WorkflowSpec
from orchestration.tools.addresses import host_and_port, is_listed
from orchestration.tools.commands import all_nodes
from orchestration.tools.host import HostProgram, programs_of

from .actions import host_for
from .models import AllowedHost, AllowedProgram, Secret, WorkFolder
from .sealing import seal

HOST = re.compile(r"(\*\.)?[a-z0-9_.:-]{1,253}")


@dataclass(frozen=True)
class Needs:
    programs: list[HostProgram]
    hosts: list[str]

    def __bool__(self) -> bool:
        return bool(self.programs or self.hosts)


def unmet_needs(workspace: Workspace, workflow: WorkflowSpec) -> Needs:
    """What the workflow plainly needs and has not been allowed. Nothing is looked up on the network."""
    host = host_for(workspace)
    addresses, prompts = [], [workflow.preamble_file]
    for _, _, node in all_nodes(workflow):
        addresses += [node.url] if isinstance(node, Http | Mcp) else []
        prompts += [node.instructions_file, node.task_file] if isinstance(node, Agent) else []
    wanted = [url for url in addresses if is_local(host_and_port(url)[0])] + prompts
    fixed = (
        url
        for url in wanted
        if url.startswith(("http://", "https://")) and HOST.fullmatch(host_and_port(url)[0])
    )
    names = {node_id: owner.name_of(node_id) for owner, node_id, _ in all_nodes(workflow)}
    refused = filterfalse(host.allows_program, programs_of(workflow, host.workdir))
    return Needs(
        [replace(program, node=names.get(program.node, program.node)) for program in refused],
        sorted({clean_host(url) for url in fixed if not is_listed(url, host.allowed_hosts)}),
    )


def allow_needs(request: WorkspaceRequest, workflow: WorkflowSpec, shown: Collection[str]) -> None:
    """Allows only what the admin was `shown`: the workflow may have changed since."""
    require_server_admin(request)
    needs = unmet_needs(request.workspace, workflow)
    for program in needs.programs:
        if program.fingerprint in shown:
            label, source = (text.replace("\0", "\ufffd") for text in (program.label, program.source))
            AllowedProgram.objects.get_or_create(
                workspace=request.workspace,
                fingerprint=program.fingerprint,
                defaults={"label": label, "source": source, "allowed_by": request.user},
            )
    for host in needs.hosts:
        if host in shown:
            allow_host(request, host)


def clean_host(address: str) -> str:
    """A host, with its port if one was typed, from a name or a whole address."""
    host, port = host_and_port(address)
    if not HOST.fullmatch(host):
        raise BadInput("That is not a host's name. It should look like api.example.com or localhost:8080.")
    has_port = port and ("://" not in address or urlsplit(address.strip()).port)
    host = f"[{host}]" if ":" in host else host
    return f"{host}:{port}" if has_port else host


def allow_host(request: WorkspaceRequest, address: str) -> None:
    require_server_admin(request)
    AllowedHost.objects.get_or_create(
        workspace=request.workspace, host=clean_host(address), defaults={"allowed_by": request.user}
    )


def set_secret(workspace: Workspace, name: str, host: str, value: str) -> None:
    """Always takes the value, so that a stored one can never be pointed at another host."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,99}", name := name.strip(), re.ASCII):
        raise BadInput("A secret's name is made of letters, digits and underscores, such as CRM_TOKEN.")
    if not 0 < len(value := value.strip()) <= 20_000:
        raise BadInput("Give the secret's value, of at most 20,000 characters.")
    if "*" in host:
        raise BadInput("A secret goes to one host. Name it in full.")
    defaults = {"host": clean_host(host) if host.strip() else "", "sealed": seal({"value": value})}
    Secret.objects.update_or_create(workspace=workspace, name=name, defaults=defaults)


def set_work_folder(request: WorkspaceRequest, text: str) -> None:
    """With no text, goes back to the workspace's own folder."""
    require_server_admin(request)
    if not (text := text.strip().strip('"')):
        WorkFolder.objects.filter(workspace=request.workspace).delete()
        return
    try:
        folder = Path(text).expanduser()
        is_folder = folder.is_absolute() and folder.is_dir()
    except (OSError, RuntimeError):
        is_folder = False
    if not is_folder:
        raise BadInput("There is no such folder on the server. Give its whole path.")
    if settings.DATA_FOLDER.is_relative_to(folder := folder.resolve()):
        raise BadInput("That folder holds Callsheet's own data, keys included. Choose one further in.")
    defaults = {"path": str(folder), "allowed_by": request.user}
    WorkFolder.objects.update_or_create(workspace=request.workspace, defaults=defaults)
