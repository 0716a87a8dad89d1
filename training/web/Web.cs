// A web service with the usual parts, which answers a few requests of its own on the loopback interface.
using System;
using System.Collections.Generic;
using System.ComponentModel.DataAnnotations;
using System.Linq;
using System.Net.Http;
using System.Net.Http.Json;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.AspNetCore.Mvc;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;
using Microsoft.Extensions.Options;
using static Program;

public record Note(int Id, [Required] string Text, DateTime Written);

public class Settings
{
    public string Title { get; set; }
    public int PageSize { get; set; }
}

[ApiController, Route("api/[controller]")]
public class NotesController(ILogger<NotesController> logger) : ControllerBase
{
    [HttpGet("{id:int}")]
    public async Task<ActionResult<Note>> Get(int id, [FromQuery] string text = "note")
    {
        await Task.Yield();
        logger.LogInformation("Reading {Id}", id);
        return id > 0 ? new Note(id, text, DateTime.UtcNow) : NotFound();
    }

    [HttpPost]
    public IActionResult Post(Note note) => CreatedAtAction(nameof(Get), new { id = note.Id }, note);
}

static class Web
{
    class Worker : BackgroundService
    {
        protected override Task ExecuteAsync(CancellationToken stop) => Task.Delay(Timeout.Infinite, stop);
    }

    public static void Serve() => ServeAsync().Wait();

    static WebApplication Build()
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder(new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory });
        builder.Configuration.Sources.Clear();
        builder.Configuration.AddInMemoryCollection(new Dictionary<string, string> { ["Notes:Title"] = "notes", ["Notes:PageSize"] = "9" });
        builder.Services.Configure<Settings>(builder.Configuration.GetSection("Notes"));
        builder.Services.AddControllers();
        builder.Services.AddProblemDetails().AddAuthorization().AddCors().AddMemoryCache().AddHttpClient().AddHealthChecks();
        builder.Services.AddHostedService<Worker>().AddScoped<List<string>>(_ => new());
        WebApplication app = builder.Build();
        app.Urls.Add("http://127.0.0.1:0");
        app.UseExceptionHandler().UseStatusCodePages().UseCors().UseAuthorization();
        app.Use(async (context, next) =>
        {
            context.Response.Headers["X-Path"] = context.Request.Path.Value;
            await next(context);
        });
        app.MapControllers();
        app.MapHealthChecks("/health");
        app.MapGet("/", (IOptions<Settings> settings) => settings.Value.Title);
        app.MapGet("/fail", string () => throw new InvalidOperationException());
        var group = app.MapGroup("/notes").AddEndpointFilter((context, next) => next(context));
        group.MapGet("/{id:int}", (int id, string text, int? page) => id > 0 ? Results.Ok(new Note(id, text, default)) : Results.NotFound());
        group.MapGet("/", (HttpContext context) => new[] { new Note(1, context.Request.Query["text"], default) });
        group.MapPost("/", async (Note note, CancellationToken stop) =>
        {
            await Task.Delay(1, stop);
            return TypedResults.Created($"/notes/{note.Id}", note);
        });
        group.MapDelete("/{id}", (int id) => Results.NoContent());
        return app;
    }

    static async Task ServeAsync()
    {
        await using WebApplication app = Build();
        await app.StartAsync();
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new(app.Urls.First()) };
        foreach (string path in new[] { "/", "/api/notes/1?text=a", "/api/notes/0", "/notes/1?text=a&page=2", "/notes/0?text=a", "/notes", "/health", "/fail", "/absent" })
            Use(await (await client.GetAsync(path)).Content.ReadAsStringAsync());
        foreach (string path in new[] { "/api/notes", "/notes" })
            Use(await (await client.PostAsJsonAsync(path, new Note(1, "text", default))).Content.ReadFromJsonAsync<Note>());
        Use((await client.DeleteAsync("/notes/1")).StatusCode, (await client.PostAsJsonAsync("/api/notes", new Note(1, null, default))).StatusCode);
        await app.StopAsync();
    }
}
