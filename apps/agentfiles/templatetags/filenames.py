from django import template

from apps.agentfiles.names import visible

register = template.Library()
register.filter(visible)
