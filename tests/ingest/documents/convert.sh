#!/bin/sh
# Saves the flat OpenDocument sources in this directory in each other format. Needs LibreOffice.
set -e
cd "$(dirname "$0")"
tagged_pdf='pdf:writer_pdf_Export:{"UseTaggedPDF":{"type":"boolean","value":"true"}}'
for format in docx doc odt rtf epub "$tagged_pdf"; do soffice --headless --convert-to "$format" handbook.fodt; done
for format in pptx ppt odp; do soffice --headless --convert-to "$format" talk.fodp; done
for format in xlsx xls ods; do soffice --headless --convert-to "$format" budget.fods; done
