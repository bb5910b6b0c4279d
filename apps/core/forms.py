from typing import Any

from django.forms import BoundField
from django.forms.renderers import TemplatesSetting


class PlainLabelField(BoundField):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.field.label_suffix = ""


class Renderer(TemplatesSetting):
    form_template_name = "core/form.html"
    field_template_name = "core/field.html"
    bound_field_class = PlainLabelField
