"""What a reply cost, as a gateway reports it."""

from pydantic import BaseModel, JsonValue


class ReportedCost(BaseModel):
    """What gateways add to `usage`. No standard fixes its shape, so an odd one must not spoil the reply."""

    cost: JsonValue = None
    is_byok: JsonValue = None
    cost_details: JsonValue = None

    @property
    def dollars(self) -> float | None:
        charged = _amount(self.cost.get("total_cost") if isinstance(self.cost, dict) else self.cost)
        if charged is None or self.is_byok is not True:
            return charged
        # With the user's own key at the provider, OpenRouter's cost is only its fee.
        details = self.cost_details if isinstance(self.cost_details, dict) else {}
        upstream = _amount(details.get("upstream_inference_cost"))
        return None if upstream is None else charged + upstream


def _amount(value: JsonValue) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 1e15 else None
