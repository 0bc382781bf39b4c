# One image for every service. Build it from the root of the checkout: `make image`.
ARG PYTHON_IMAGE=python:3.11-slim

FROM ${PYTHON_IMAGE} AS build
# `all` adds PyTorch, for the tuning job.
ARG LOCK=base
# The root file system is read-only, so Python could never cache its bytecode later.
ARG UV_COMPILE_BYTECODE=1
ENV UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /src
RUN python -m venv /opt/uv \
    && /opt/uv/bin/pip install --quiet uv==0.13.15 \
    && python -m venv --without-pip /opt/slotwise
COPY requirements/${LOCK}.txt lock.txt
RUN /opt/uv/bin/uv pip install --quiet --python /opt/slotwise --no-deps -r lock.txt
COPY . .
RUN /opt/uv/bin/uv pip install --quiet --python /opt/slotwise --no-deps . \
    && /opt/uv/bin/uv pip check --python /opt/slotwise
# The search is compiled now, and for any processor, as the image may run on another.
RUN NUMBA_CPU_NAME=generic /opt/slotwise/bin/python -m slotwise.planning.lookahead.search

FROM ${PYTHON_IMAGE}
RUN useradd --uid 10001 --no-create-home --home-dir /tmp slotwise \
    && install -d -o slotwise -g slotwise /data
COPY --from=build /opt/slotwise /opt/slotwise
ENV PATH=/opt/slotwise/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1 NUMBA_CPU_NAME=generic
ENV SLOTWISE_HOST=0.0.0.0 SLOTWISE_HTTP_PORT=8000
# By number, or Kubernetes cannot tell that it is not root.
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["slotwise"]
CMD ["serve", "--data", "/data"]
