"""Serves moto on a free loopback port, with executions turned on, until standard input closes."""
import copy
import logging
import os
import sys
import threading

import boto3
from moto.core.config import default_user_config
from moto.server import ThreadedMotoServer
from moto.stepfunctions.models import StateMachine
from moto.stepfunctions.parser.asl.component.state.exec.state_task.service import state_task_service_sfn

logging.getLogger("werkzeug").setLevel(logging.ERROR)
# It logs every IsPresent that is false as an error, with the whole state.
logging.getLogger("moto.stepfunctions.parser.asl.component.eval_component").disabled = True
default_user_config["stepfunctions"]["execute_state_machine"] = True
# Each execution takes a deep copy of its machine, which fails once that holds a running execution's locks.
StateMachine.__deepcopy__ = lambda machine, _memo: copy.copy(machine)


def with_boto_names(normalise):
    """moto hands a startExecution task's parameters to boto3 in the States Language's spelling."""

    def renamed(task, parameters):
        normalise(task, parameters)
        for name in list(parameters):
            parameters[name[0].lower() + name[1:]] = parameters.pop(name)

    return renamed


start_task = state_task_service_sfn.StateTaskServiceSfn
start_task._normalise_parameters = with_boto_names(start_task._normalise_parameters)


def once_a_service(create):
    """moto makes a client for every task, which is slow, and not safe from a Map's many threads."""
    clients, lock = {}, threading.Lock()

    def shared(service_name, **options):
        with lock:
            if service_name not in clients:
                clients[service_name] = create(service_name, **options)
            return clients[service_name]

    return shared


boto3.client = once_a_service(boto3.client)

server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
os._exit(0)
