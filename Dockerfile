FROM python:3.11-slim

COPY constraints.txt pyproject.toml README.md /src/
COPY schemas /src/schemas
COPY models /src/models
COPY training /src/training
COPY worker /src/worker
RUN pip install --no-cache-dir -c /src/constraints.txt /src \
    && useradd --uid 10001 --create-home --home-dir /var/lib/paidan paidan
COPY deploy/first-start.sh /usr/local/bin/

# The model folder, paidan.toml and downloaded encoders all live in this user's home.
USER 10001
WORKDIR /var/lib/paidan
CMD ["paidan", "worker"]
