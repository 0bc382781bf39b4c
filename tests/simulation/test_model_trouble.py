"""A real server with a model that hangs, lies and recovers."""

import threading

from tests.support.explaining import ModelServer, faithful
from tests.support.server import ServeProcess, block, case, until


def test_a_hanging_or_lying_model_delays_no_booking_and_is_never_served(tmp_path):
    released = threading.Event()

    def hang_then_lie(prompt):
        released.wait(250)
        return faithful(prompt) + " Come in today."

    with ModelServer(hang_then_lie) as model:
        env = model.environment("openai") | {"SLOTWISE_LLM_TIMEOUT_SECONDS": "250"}
        with ServeProcess(tmp_path / "data", env=env) as server:
            waiting_list = server.new_list()

            def explain(case_id):
                return waiting_list.get(f"/cases/{case_id}/explanation", audience="patient")

            def rejected():
                lines = server.http.get("/metrics").text.splitlines()
                return sum(
                    float(line.split()[-1])
                    for line in lines
                    if line.startswith("slotwise_llm_rejected_total")
                )

            waiting_list.given(block(2), block(3), case("a"))
            until(lambda: model.requests, 120)
            waiting_list.accept("a")
            assert explain("a")["text"].startswith("Your operation is booked")
            assert len(model.requests) == 1, "the booking was made while the first call hung"

            released.set()
            until(lambda: rejected() >= 6, 120)
            assert explain("a")["source"] == "rules"

            model.respond = faithful
            waiting_list.given(case("b"))
            until(lambda: explain("b")["source"] == "llm", 120)
            question = {"question": "Who decided about Mrs Example?"}
            answer = server.http.post(f"{waiting_list.path}/cases/b/question", json=question).json()
            assert answer["source"] == "llm"
            assert "fifo" in answer["text"]
            assert "xample" not in repr(model.requests)
