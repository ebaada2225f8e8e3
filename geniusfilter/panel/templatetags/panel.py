"""Template filters and tags. Their names are explicit, so that renaming a function breaks no template."""

from django import template

from clustering.common.formatting import format_count
from geniusfilter.ingest.page_lookup import get_original_url
from geniusfilter.panel import formatting, topic_choices
from geniusfilter.utils.formatting import format_time_ago

register = template.Library()
register.simple_tag(topic_choices.render_topic_options, name="topic_options")
register.filter("format_count", format_count)
register.filter("format_percent", formatting.format_percent)
register.filter("format_percentage_points", formatting.format_percentage_points)
register.filter("format_time_ago", format_time_ago)
register.filter("get_job_title", formatting.get_job_title)
register.filter("get_original_url", get_original_url)
