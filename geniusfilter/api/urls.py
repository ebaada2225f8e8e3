from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView

from geniusfilter.api import pages, search, visits

urlpatterns = [
    path("search", search.SearchView.as_view(), name="api-search"),
    path("topics", search.TopicsView.as_view(), name="api-topics"),
    path("suggest", search.SuggestView.as_view(), name="api-suggest"),
    path("visits/<str:token>/time", visits.TimeReportView.as_view(), name="api-time"),
    path("pages", pages.PagesView.as_view(), name="api-pages"),
    path("schema", SpectacularJSONAPIView.as_view(), name="api-schema"),
]
