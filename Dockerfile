FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/overgraft UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# Dependencies first, so that a change to the code does not fetch them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --all-extras --no-editable

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --home-dir /data/home --no-create-home overgraft \
    && install -d -o overgraft -g overgraft -m 700 /data /data/home /models /secrets
COPY --from=build /opt/overgraft /opt/overgraft
ENV PATH=/opt/overgraft/bin:$PATH OVERGRAFT_HOME=/data OVERGRAFT_MODELS=/models
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 8000
# tini reaps what commands leave behind.
ENTRYPOINT ["tini", "--"]
CMD ["overgraft", "serve", "--host", "0.0.0.0", "--port", "8000"]
