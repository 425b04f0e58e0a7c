FROM python:3.11-slim-bookworm

# git is for worktrees, and the fonts for PNG exports.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[server]' \
    && useradd --create-home callsheet \
    && install --directory --owner callsheet --mode 700 /data

USER callsheet
WORKDIR /data
VOLUME /data
ENV CALLSHEET_DATA=/data PYTHONUNBUFFERED=1
EXPOSE 8765
CMD ["callsheet", "serve", "--host", "0.0.0.0", "--port", "8765", "--no-browser"]
