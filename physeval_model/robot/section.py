"""What the sections of a profile, and of other files that users type, have in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

Positive = Annotated[FiniteFloat, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _names_its_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(given, dict) and (unknown := [key for key in given if key not in (*keys, *cls.model_fields)]):
            fault = PydanticCustomError("unknown_key", f"no such key. The keys here: {', '.join(keys)}")
            details = [InitErrorDetails(type=fault, loc=(str(key),), input=given[key]) for key in unknown]
            raise ValidationError.from_exception_data(cls.__name__, details)
        return given
