"""Scripted upstreams that speak other providers' own protocols, and refuse what those providers refuse."""

import json
import struct
import zlib
from itertools import pairwise

from tests.support import shapes
from tests.support.shapes import STREAM, event, pieces
from tests.support.upstream import Fail, Raw, ScriptedUpstream

KEY = "dummy-provider-key"


class _Native(ScriptedUpstream):
    def _choose(self, request):
        if problem := self.problem(request):
            self.refusals.append(problem.message)
        reply = problem or self._next(request)
        if not isinstance(reply, Fail):
            return reply
        return Raw([json.dumps(self.error(reply)).encode()], "application/json", reply.status, reply.headers)


def _whole(value):
    return "application/json", [json.dumps(value).encode()]


def _alternation(roles, first):
    if not roles or roles[0] != first or any(one == two for one, two in pairwise(roles)):
        return Fail(400, "Roles must alternate, beginning with the user.")
    return None


class Anthropic(_Native):
    FIELDS = frozenset(
        {
            "model",
            "messages",
            "system",
            "max_tokens",
            "stream",
            "temperature",
            "top_p",
            "top_k",
            "stop_sequences",
        }
        | {
            "tools",
            "tool_choice",
            "thinking",
            "metadata",
            "output_config",
            "output_format",
            "service_tier",
            "cache_control",
        }
    )

    def problem(self, request):
        body = request.body
        if request.path != "/v1/messages":
            return Fail(404, "Not found")
        if request.headers.get("x-api-key") != KEY or "anthropic-version" not in request.headers:
            return Fail(401, "invalid x-api-key")
        if extra := body.keys() - self.FIELDS:
            return Fail(400, f"{min(extra)}: Extra inputs are not permitted")
        if "max_tokens" not in body:
            return Fail(400, "max_tokens: Field required")
        problem = shapes.messages_problem(body)
        return (
            Fail(400, problem) if problem else _alternation([one["role"] for one in body["messages"]], "user")
        )

    def error(self, fail):
        return shapes.messages_error(fail)


class Gemini(_Native):
    FIELDS = frozenset(
        {
            "contents",
            "system_instruction",
            "systemInstruction",
            "tools",
            "toolConfig",
            "generationConfig",
            "safetySettings",
        }
    )
    SIGNATURE = "c2lnbmVkIGJ5IHRoZSB0ZXN0"

    def problem(self, request):
        if not request.path.endswith((":generateContent", ":streamGenerateContent")):
            return Fail(404, "Not found")
        if request.headers.get("x-goog-api-key") != KEY and f"key={KEY}" not in request.query:
            return Fail(400, "API key not valid. Please pass a valid API key.")
        if extra := request.body.keys() - self.FIELDS:
            return Fail(400, f'Invalid JSON payload received. Unknown name "{min(extra)}"')
        waiting = 0
        for content in request.body["contents"]:
            parts = content["parts"]
            if content.get("role", "user") not in ("user", "model") or not parts:
                return Fail(400, "Please use a valid role, and at least one part.")
            if waiting != sum("function_response" in part or "functionResponse" in part for part in parts):
                return Fail(400, "The function responses must match the function calls of the turn before.")
            calls = [part for part in parts if "function_call" in part or "functionCall" in part]
            if calls and calls[0].get("thoughtSignature") != self.SIGNATURE:
                return Fail(400, "Function call is missing a thought_signature.")
            waiting = len(calls)
        return None

    def error(self, fail):
        return {
            "error": {"code": fail.status, "message": fail.message, "status": fail.code or "INVALID_ARGUMENT"}
        }

    def _render(self, request, say):
        calls = [{"functionCall": {"name": name, "args": given}} for name, given in say.calls]
        calls[:1] = [call | {"thoughtSignature": self.SIGNATURE} for call in calls[:1]]

        def answer(parts, **end):
            usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **end}
            return {"candidates": [candidate], "usageMetadata": usage, "responseId": request.response_id}

        if request.path.endswith(":generateContent"):
            return _whole(answer([{"text": say.text}] * bool(say.text) + calls, finishReason="STOP"))
        answers = [answer([{"text": piece}]) for piece in pieces(say.text)]
        answers.append(answer(calls or [{"text": ""}], finishReason="STOP"))
        return STREAM, [event(each).replace(b"\n", b"\r\n") for each in answers]


class Bedrock(_Native):
    def problem(self, request):
        if not request.path.endswith(("/converse", "/converse-stream")):
            return Fail(404, "Not found")
        if not request.headers.get("authorization", "").startswith("AWS4-HMAC-SHA256 Credential=DUMMYID/"):
            return Fail(403, "The request is not signed.")
        return _alternation([message["role"] for message in request.body["messages"]], "user")

    def error(self, fail):
        return {"message": fail.message}

    def _render(self, request, say):
        uses = [
            {"toolUseId": f"tooluse_{next(self._ids)}", "name": name, "input": given}
            for name, given in say.calls
        ]
        stop = {"stopReason": "tool_use" if uses else "end_turn"}
        usage = {
            "usage": {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15},
            "metrics": {"latencyMs": 1},
        }
        if request.path.endswith("/converse"):
            content = [{"text": say.text}] * bool(say.text) + [{"toolUse": use} for use in uses]
            return _whole({"output": {"message": {"role": "assistant", "content": content}}} | stop | usage)
        steps = [("messageStart", {"role": "assistant"})]
        steps += [
            ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": piece}})
            for piece in pieces(say.text)
        ]
        for index, use in enumerate(uses, 1):
            given, place = json.dumps(use.pop("input")), {"contentBlockIndex": index}
            steps += [("contentBlockStart", place | {"start": {"toolUse": use}})]
            steps += [
                ("contentBlockDelta", place | {"delta": {"toolUse": {"input": given}}}),
                ("contentBlockStop", place),
            ]
        steps += [("messageStop", stop), ("metadata", usage)]
        return "application/vnd.amazon.eventstream", [self._frame(*step) for step in steps]

    @staticmethod
    def _frame(name, data):
        fields = {
            b":message-type": b"event",
            b":event-type": name.encode(),
            b":content-type": b"application/json",
        }
        headers = b"".join(
            bytes([len(key)]) + key + struct.pack(">BH", 7, len(value)) + value
            for key, value in fields.items()
        )
        payload = json.dumps(data).encode()
        lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
        return message + struct.pack(">I", zlib.crc32(message))


class Ollama(_Native):
    def _choose(self, request):
        if request.path == "/api/show":
            shown = {"template": "{{ .Tools }}", "capabilities": ["completion", "tools"], "model_info": {}}
            return Raw([json.dumps(shown).encode()], "application/json")
        return super()._choose(request)

    def problem(self, request):
        return None if request.path == "/api/chat" else Fail(404, "Not found")

    def error(self, fail):
        return {"error": fail.message}

    def _render(self, request, say):
        def line(text, **more):
            message = {"role": "assistant", "content": text} | more.pop("calls", {})
            return {
                "model": request.body["model"],
                "created_at": "2026-01-01T00:00:00Z",
                "message": message,
                "done": False,
            } | more

        calls = [{"function": {"name": name, "arguments": given}} for name, given in say.calls]
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5}
        end["calls"] = {"tool_calls": calls} if calls else {}
        if not request.body.get("stream"):
            return _whole(line(say.text, **end))
        lines = [*map(line, pieces(say.text)), line("", **end)]
        return "application/x-ndjson", [json.dumps(each).encode() + b"\n" for each in lines]
