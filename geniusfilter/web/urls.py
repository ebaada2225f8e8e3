from django.urls import path, re_path

from geniusfilter.web import accounts, files, home, pdf_view, privacy, reader_view, results, site_info

urlpatterns = [
    path("", home.show_home, name="home"),
    path("search", results.show_results, name="search"),
    path("topics/<str:slug>/", results.show_topic, name="topic"),
    path("open/<slug:key>/", reader_view.open_page, name="open"),
    path("open/<slug:key>/pages/<int:page_number>.jpg", pdf_view.serve_page_image, name="pdf-page"),
    path("wrong-topic/", reader_view.report_wrong_topic, name="wrong-topic"),
    re_path(r"^files/(?P<slug>[\w-]+)/(?P<name>.*)$", files.serve_file, name="file"),
    path("help/", site_info.show_search_tips, name="help"),
    path("privacy/", privacy.show_privacy, name="privacy"),
    path("login/", accounts.SiteLoginView.as_view(), name="login"),
    path("logout/", accounts.log_out, name="logout"),
    path("password/", accounts.SitePasswordChangeView.as_view(), name="password"),
    path("robots.txt", site_info.serve_robots_txt, name="robots"),
    path("opensearch.xml", site_info.serve_opensearch, name="opensearch"),
]
