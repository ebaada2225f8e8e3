<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ site.name|truncatechars(16) }}</ShortName>
  <Description>{{ _("Search %(name)s")|format(name=site.name) }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image type="image/svg+xml">{{ icon_url }}</Image>
  <Url type="text/html" method="get" template="{{ search_url }}?q={searchTerms}"/>
</OpenSearchDescription>
