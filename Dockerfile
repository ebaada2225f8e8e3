FROM python:3.11-slim

# Tesseract comes with English. Add other languages as in: --build-arg OCR_PACKAGES=tesseract-ocr-deu
ARG OCR_PACKAGES=""
# The fonts replace those that a PDF does not embed.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tesseract-ocr fonts-liberation $OCR_PACKAGES \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home geniusfilter \
    && install --directory --owner geniusfilter /data

USER geniusfilter
WORKDIR /home/geniusfilter
ENV GENIUSFILTER_DATA_DIR=/data HF_HUB_CACHE=/data/models PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["geniusfilter", "serve", "--host", "0.0.0.0"]
