"""One request to one model, through pydantic-ai. It is slow to import, so import this module late."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from notb.errors import NotbError
from notb.generate.panel import KEY_VARIABLES, Model
from notb.store.replies import Reply

try:
    from genai_prices import Usage, calc_price
    from pydantic_ai import exceptions as errors
    from pydantic_ai import models
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest, ModelResponse
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers import infer_provider_class
    from pydantic_ai.settings import ModelSettings
except ImportError as missing:
    raise NotbError(
        f'asking models needs the llm extra ({missing}). In the NoTB folder, run: pip install ".[llm]"',
        "environment",
    ) from None


class RequestError(Exception):
    def __init__(self, error: Exception, message: str) -> None:
        super().__init__(message)
        status = getattr(error, "status_code", None)
        self.hopeless = isinstance(
            error,
            errors.ModelAuthenticationError | errors.ModelNotFoundError | errors.ModelQuotaExceededError,
        )
        """No other request to this model will do better."""
        self.transient = not self.hopeless and _may_pass(error, status)
        self.retry_after: float = getattr(error, "retry_after", None) or 0
        self.maybe_billed = getattr(error, "in_stream", False) or (
            status in (None, 408, 504) and getattr(error, "phase", None) not in ("pool", "connect")
        )


def _may_pass(error: Exception, status: int | None) -> bool:
    """Whether the same request could succeed later."""
    if status:
        return status in (408, 409, 429) or status >= 500
    return isinstance(error, errors.ModelAPIError) and not isinstance(error, errors.ModelRequestRejectedError)


def api_key(model: Model) -> str | None:
    variables = [model.api_key_env] if model.api_key_env else KEY_VARIABLES[model.provider]
    key = next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), None)
    if variables and not key:
        raise NotbError(
            f"{model.name} needs a key. Set the environment variable {variables[0]}.", "environment"
        )
    if key and not (key.isascii() and key.isprintable()):
        raise NotbError(
            f"the key of {model.name} holds a line break or a letter outside ASCII. Set it anew.",
            "environment",
        )
    return key


def cost(model: Model, input_tokens: int, output_tokens: int) -> float | None:
    """At the user's price, or else at the list price that came with the library."""
    if model.price:
        return (input_tokens * model.price.input + output_tokens * model.price.output) / 1e6
    return _list_price(
        model, model.served_name, Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    )


def _list_price(model: Model, name: str, usage: Any) -> float | None:
    if model.provider != "compatible":
        with suppress(LookupError, ValueError):
            return float(calc_price(usage, name, provider_id=model.provider).total_price)
    return None


class Connection:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._key = api_key(model)
        try:
            self.api = self._connect()
        except (errors.UserError, ImportError) as error:
            raise NotbError(f"cannot use {model.name}: {self._explain(error)}", "models") from None

    def _connect(self) -> models.Model:
        model = self._model
        if model.provider == "compatible":
            from pydantic_ai.models.openai import OpenAIChatModel
            from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

            # Every such server knows `max_tokens`, and some ignore its newer name.
            profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
            server = OpenAICompatibleProvider(
                "compatible", base_url=model.base_url or "", api_key=self._key, profile=profile
            )
            return OpenAIChatModel(model.served_name, provider=server)
        provider: Any = infer_provider_class(model.provider)
        return models.infer_model(model.name, lambda _: provider(api_key=self._key, base_url=model.base_url))

    async def send(
        self, prompt: str, *, request: str, key: str, max_tokens: int | None, timeout: float
    ) -> Reply:
        """One attempt. The caller retries, since each attempt may cost money."""
        settings = ModelSettings(max_retries=0, timeout=timeout, request_timeout=timeout)
        if max_tokens is not None:
            settings["max_tokens"] = max_tokens
        if self._model.temperature is not None:
            settings["temperature"] = self._model.temperature
        if self._model.thinking is not None:
            settings["thinking"] = self._model.thinking
        try:
            messages = [ModelRequest.user_text_prompt(prompt)]
            response = await model_request(self.api, messages, model_settings=settings, instrument=False)
            self._check_ended(response)
        except Exception as error:  # whatever a server sends, it costs only this request
            raise RequestError(error, self._explain(error)) from None
        return self._reply(response, request, key, max_tokens)

    def _check_ended(self, response: ModelResponse) -> None:
        """Anthropic's replies are streamed, and one that breaks off merely lacks a stop reason."""
        stated = response.finish_reason or (response.provider_details or {}).get("finish_reason")
        if stated == "error" or (not stated and self._model.provider == "anthropic"):
            raise errors.ModelServerError(self._model.name, "the provider broke off its reply")

    def _reply(self, response: ModelResponse, request: str, key: str, max_tokens: int | None) -> Reply:
        usage, details = response.usage, response.provider_details or {}
        measured = bool(usage.input_tokens or usage.output_tokens)
        return Reply(
            request=request,
            key=key,
            model=self._model.name,
            reported_model=response.model_name,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            stop=response.finish_reason,
            provider_stop=details.get("finish_reason"),
            max_tokens=max_tokens,
            input_tokens=usage.input_tokens if measured else None,
            output_tokens=usage.output_tokens if measured else None,
            cost=self._cost(response) if measured else None,
            text=_storable(response.text or str(details.get("refusal") or "")),
            thinking=_storable(response.thinking or "") or None,
        )

    def _cost(self, response: ModelResponse) -> float | None:
        usage = response.usage
        if self._model.price:
            return cost(self._model, usage.input_tokens, usage.output_tokens)
        if self._model.provider == "openrouter" and usage.cost is not None:
            return float(usage.cost)
        return _list_price(self._model, response.model_name or self._model.served_name, usage)

    def _explain(self, error: Exception) -> str:
        message = str(error) or type(error).__name__
        if isinstance(error, errors.ModelTimeoutError | errors.ModelRequestTimeout):
            message = "timed out"
        elif isinstance(error, errors.ModelHTTPError):
            body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
            message = f"HTTP {error.status_code}: {body.get('message') if isinstance(body, dict) else body}"
        elif isinstance(error, errors.ModelConnectionError):
            message = f"the connection to {self.api.base_url} failed"
        if self._key:
            message = message.replace(self._key, "[key]")
        return _storable(" ".join(message.split())[:300])


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
