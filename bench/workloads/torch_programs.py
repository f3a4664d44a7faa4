"""The PyTorch programs of cuda_programs.py. All networks have random weights, so nothing is downloaded."""

import sys
from typing import Any, Iterable

from loop_timer import Loop
from required_modules import require_module


def seeded_torch() -> Any:
    torch = require_module("torch", "pip install torch")
    if not torch.cuda.is_available():
        sys.exit("PyTorch does not use the GPU; install a build for CUDA with: pip install torch")
    torch.manual_seed(0)
    # Some of cuDNN's gradients add in no fixed order, so that even plain runs would differ.
    torch.backends.cudnn.deterministic = True
    torch.cuda.synchronize()
    return torch


def models() -> Any:
    return require_module("torchvision", "pip install torchvision").models


def blur(image: Any) -> Loop:
    torch = seeded_torch()

    def step() -> Any:
        planes = torch.from_numpy(image).cuda().permute(2, 0, 1)
        return torch.nn.functional.avg_pool2d(planes, 5, 1, 2).cpu().numpy()

    return Loop(6, step)


def resnet50() -> Loop:
    torch = seeded_torch()
    network, batch = models().resnet50().cuda().eval().half().requires_grad_(False), torch.rand(256, 3, 224, 224)
    return Loop(20, lambda: network(batch.cuda().half()).float().cpu().numpy())


def matmul_and_item() -> Loop:
    matrix = seeded_torch().rand(8192, 8192, device="cuda")
    return Loop(40, lambda: [(matrix @ matrix)[0, 0].item()])


def tiny_launches() -> Loop:
    vector = seeded_torch().rand(16, device="cuda")
    return Loop(20, lambda: [vector.add_(1) for _ in range(1000)][0].cpu().numpy())


def train(torch: Any, network: Any, optimiser: Any, batches: Iterable[Any]) -> list[float]:
    losses = []
    for images, labels in batches:
        optimiser.zero_grad()
        scores = network(images.cuda(non_blocking=True).float())
        loss = torch.nn.functional.cross_entropy(scores, labels.cuda(non_blocking=True))
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def training(batch_size: int, rounds: int) -> Loop:
    torch = seeded_torch()
    network = models().resnet18(num_classes=100).cuda()
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.9)
    batch = torch.rand(batch_size, 3, 224, 224, device="cuda"), torch.randint(100, (batch_size,), device="cuda")
    return Loop(rounds, lambda: train(torch, network, optimiser, [batch])).compiled()


def training_with_loader() -> Loop:
    torch = seeded_torch()
    network = models().resnet18(num_classes=10).cuda()
    optimiser = torch.optim.Adam(network.parameters())
    data = torch.utils.data.TensorDataset(torch.randint(256, (2048, 3, 96, 96), dtype=torch.uint8),
                                          torch.randint(10, (2048,)))
    loader = torch.utils.data.DataLoader(data, batch_size=128, shuffle=True, num_workers=4, pin_memory=True,
                                         persistent_workers=True)
    return Loop(2, lambda: train(torch, network, optimiser, loader)).compiled()


def compiled_with_graphs() -> Loop:
    torch = seeded_torch()
    nn = torch.nn
    layers = [layer for _ in range(4) for layer in (nn.Linear(1024, 1024), nn.GELU(), nn.LayerNorm(1024))]
    # A pool of compiling processes would still be starting while the loop is timed.
    require_module("torch._inductor.config", "pip install torch").compile_threads = 1
    network = torch.compile(nn.Sequential(*layers).cuda().eval(), mode="reduce-overhead")
    batch = torch.rand(256, 1024)

    def step() -> Any:
        with torch.no_grad():
            return network(batch.cuda()).cpu().numpy()

    # The second call captures the graph.
    return Loop(300, step).compiled().compiled()


def text_generation() -> Loop:
    torch = seeded_torch()
    transformers = require_module("transformers", "pip install transformers")
    shape = transformers.LlamaConfig(vocab_size=8000, hidden_size=512, intermediate_size=1376, num_hidden_layers=4,
                                     num_attention_heads=8)
    model = transformers.LlamaForCausalLM(shape).cuda().eval()
    prompt = torch.randint(3, 8000, (4, 32), device="cuda")

    def step() -> Any:
        return model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=False, min_new_tokens=24,
                              max_new_tokens=24, pad_token_id=0).cpu().numpy()

    return Loop(2, step).compiled()


def profiled() -> Loop:
    """Its result is the number of commands that PyTorch's profiler saw on the device."""
    torch = seeded_torch()
    launches = tiny_launches().compiled()

    def step() -> Any:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            launches.step()
        seen = sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())
        if seen < 1000:
            sys.exit(f"PyTorch's profiler saw {seen} of 1000 launches")
        return [seen]

    return Loop(1, step)
