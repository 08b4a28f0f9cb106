"""What the default observers add to a call: with no SDK, with the SDKs imported, and with each one set up."""

import timeit

from denial_guard import Guard


def per_call(*guards):
    """Microseconds for each guard: the best of many short rounds, taken in turns."""
    tools = [guard.tool(lambda: None, name="noop") for guard in guards]
    rounds = [[timeit.timeit(tool, number=100) for tool in tools] for _ in range(50)]
    return [min(times) * 1e4 for times in zip(*rounds, strict=True)]


def show(setting, guard):
    without, with_telemetry = per_call(Guard(telemetry=False), guard)
    print(f"{setting:<22}{with_telemetry - without:>+7.1f} µs  {with_telemetry / without:.2f}x of {without:.0f} µs")


def main():
    show("no SDK imported", Guard())

    import sentry_sdk
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider

    from denial_guard.integrations.otel import OpenTelemetry

    show("both imported, idle", Guard())

    otel = OpenTelemetry(tracer_provider=TracerProvider(), meter_provider=MeterProvider([InMemoryMetricReader()]))
    show("OpenTelemetry", Guard(observers=[otel]))

    class Discard(sentry_sdk.Transport):
        def capture_envelope(self, envelope):
            pass

    sentry_sdk.init("http://key@127.0.0.1/1", transport=Discard, traces_sample_rate=1, auto_enabling_integrations=False)
    show("Sentry, tracing all", Guard())


if __name__ == "__main__":
    main()
